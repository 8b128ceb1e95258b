input_area: [[0, 1], [0, 1]]
never: [0]
