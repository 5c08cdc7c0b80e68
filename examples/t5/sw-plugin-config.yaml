version: "1.0"
name: "{model}"
metadata:
  type: abstractive
  model: google-t5/t5-small # The plugin's `environment` can name another.
