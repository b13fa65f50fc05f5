#!/bin/sh
#SBATCH --job-name=refold-worker
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=1G
#SBATCH --time=08:00:00
#SBATCH --requeue
#SBATCH --signal=B:TERM@30
#
# One worker for each array task: sbatch --array=1-10 deploy/slurm-worker.sh
# Call it where `refold` is on the PATH. A worker that is pre-empted hands its units back.
set -eu
: "${REFOLD_BROKER:?Set REFOLD_BROKER to the URL of Redis}"
: "${REFOLD_STORE:?Set REFOLD_STORE to a folder that every node sees}"
exec refold worker --stop-when-idle "${REFOLD_IDLE_SECONDS:-300}"
