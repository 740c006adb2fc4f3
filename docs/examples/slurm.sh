#!/usr/bin/env bash
#SBATCH --job-name=kerf
#SBATCH --array=1-16
#SBATCH --time=02:00:00
#
# Each task of the array searches one shard, with the options of `kerf fuzz` that follow the script.
# Submit it from a folder that all nodes share, with kerf on PATH. See docs/ci.md.
#
#   job=$(sbatch --parsable slurm.sh --time 1h)
#   sbatch --wait --dependency=afterany:$job --wrap "kerf report merge kerf-$job/shard-* --out kerf-out"
set -euo pipefail

# To repeat one lost shard: KERF_SHARDS=16 sbatch --array=7 slurm.sh ...
shards=${KERF_SHARDS:-$SLURM_ARRAY_TASK_COUNT}

# Slurm's SIGTERM at the time limit reaches kerf, which then writes its report so far.
exec kerf fuzz --jobs "${SLURM_CPUS_PER_TASK:-1}" "$@" --shard "$SLURM_ARRAY_TASK_ID/$shards" \
  --out "kerf-$SLURM_ARRAY_JOB_ID/shard-$SLURM_ARRAY_TASK_ID"
