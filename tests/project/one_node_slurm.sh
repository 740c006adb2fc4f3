#!/usr/bin/env bash
# Usage: unshare --net --uts --pid --fork --kill-child --mount-proc one_node_slurm.sh DIR COMMAND...
# Runs the command beside a Slurm whose state is in DIR. In those namespaces it sees only a loopback
# interface of its own, and all its daemons end with it.
set -euo pipefail
state=$1
shift
PATH=$PATH:/usr/sbin

ip link set lo up
# Slurm resolves no name on a machine whose only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
hostname localhost
mkdir -p "$state"/{controller,node}
mungekey --create --keyfile "$state/munge.key"
munged --force --key-file "$state/munge.key" --socket "$state/munge" --pid-file "$state/munge.pid" \
  --log-file "$state/munge.log" --seed-file "$state/munge.seed"

export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/node.pid
SlurmctldLogFile=$state/controller.log
SlurmdLogFile=$state/node.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
MailProg=/bin/true
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=localhost Default=YES
END
slurmctld
slurmd
# The limits are only there so that a stuck cluster ends.
# shellcheck disable=SC2016  # The inner shell runs sinfo.
timeout 120 sh -c 'until [ "$(sinfo --noheader --format %T)" = idle ]; do sleep 0.1; done' &&
  timeout 600 "$@" && exit
tail "$state"/*.log
exit 2
