version: "1.0"
name: TextRank
metadata:
  type: extractive
  homepage: https://aclanthology.org/W04-3252/
