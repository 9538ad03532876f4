# Adds logitlab itself, and has Matplotlib list its fonts.
cd "@FOLDER@"
packages="/opt/logitlab/lib/python@PYTHON@/site-packages"
rm -rf "$packages/logitlab"
cp -r logitlab "$packages"
/opt/logitlab/bin/python -m compileall -q "$packages/logitlab"
MPLCONFIGDIR=~/.cache/logitlab/matplotlib /opt/logitlab/bin/python -c 'import matplotlib.pyplot'
