#!/usr/bin/env bash
# If the grader does not finish in time, the notice stays as the result.
set -u
chmod 700 /autograder
mkdir -p /autograder/results
cp /autograder/source/unfinished.json /autograder/results/results.json
HOME=/root timeout --kill-after=5 @TIMEOUT@ /opt/logitlab/bin/python -P -m logitlab.gradescope.program
exit 0
