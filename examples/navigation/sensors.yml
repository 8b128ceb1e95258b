# Counts of steps in simulation, written by histograms.py.
X_0:  # left
  histogram:
    edges: [0.0, 0.125, 0.25, 0.5, 0.75, 0.99, 1.0]
    weights: [2898, 16364, 50512, 44203, 28261, 282777]
X_1:  # front left
  histogram:
    edges: [0.0, 0.125, 0.25, 0.5, 0.75, 0.99, 1.0]
    weights: [380, 2516, 21445, 35520, 34797, 330357]
X_2:  # front
  histogram:
    edges: [0.0, 0.125, 0.25, 0.5, 0.75, 0.99, 1.0]
    weights: [125, 545, 5422, 19099, 37521, 362303]
X_3:  # front right
  histogram:
    edges: [0.0, 0.125, 0.25, 0.5, 0.75, 0.99, 1.0]
    weights: [442, 2052, 18112, 35151, 36078, 333180]
X_4:  # right
  histogram:
    edges: [0.0, 0.125, 0.25, 0.5, 0.75, 0.99, 1.0]
    weights: [2214, 11816, 52784, 50253, 31585, 276363]
X_5:  # bearing of the goal
  histogram:
    edges: [-1.0, -0.5, -0.25, -0.1, 0.1, 0.25, 0.5, 1.0]
    weights: [2091, 27396, 76715, 232535, 61326, 23443, 1509]
