"""What the layers for KiraAI's and AstrBot's plugins share."""
