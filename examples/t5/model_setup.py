"""Downloads the model, once, so that the plugin starts without the network."""

from summarizer import load

if __name__ == "__main__":
    load(local_files_only=False)
