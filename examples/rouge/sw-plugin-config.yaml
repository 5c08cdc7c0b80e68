version: "1.0"
name: ROUGE
metadata:
  type: lexical
  homepage: https://aclanthology.org/W04-1013/
