# Completion of kerf's command line for fish.

function __kerf_candidates
    set -l words (commandline -opc)
    set -l last (commandline -ct)
    set -l program (command -s $words[1]); or return
    set -l candidates (dirname (readlink -f $program))/candidates
    test -x $candidates; or return
    set -e words[1]
    for word in ($candidates $words "$last")
        if test $word = :files
            __fish_complete_path "$last"
        else
            echo $word
        end
    end
end

complete -c kerf -f -a '(__kerf_candidates)'
