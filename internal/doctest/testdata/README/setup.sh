ln -s "$REPO/examples" examples
