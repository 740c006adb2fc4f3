#compdef kerf
# Completion of kerf's command line for zsh.

local program=${${(Q)~words[1]}:c:A}
[[ -x ${program:h}/candidates ]] || return 1
local -a found=(${(f)"$(${program:h}/candidates "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}")"})
local result=1
compadd -- ${found:#:files} && result=0
(( ${found[(Ie):files]} )) && _files && result=0
return result
