# Obstacle close on the right, and none close on the left: never turn right.
# A range of 0.25 is 0.5 m. The actions are 0 left, 1 straight and 2 right.
input_area:
  - [0.25, 1]  # left
  - [0.25, 1]  # front left
  - [0, 1]     # front
  - [0, 0.25]  # front right
  - [0, 1]     # right
  - [-1, 1]    # bearing of the goal
never: [2]
