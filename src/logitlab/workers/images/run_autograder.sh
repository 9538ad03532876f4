#!/usr/bin/env bash
# Gradescope allows ten minutes. If the grader does not finish, the notice stays as the result.
set -u
chmod 700 /autograder
mkdir -p /autograder/results
cp /autograder/source/unfinished.json /autograder/results/results.json
HOME=/root timeout --kill-after=5 560 /opt/logitlab/bin/python -P -m logitlab.gradescope.program
exit 0
