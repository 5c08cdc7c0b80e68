"""What `roost import` does alike for every host that it reads."""
