"""What `calibrate` holds a scanner to. Its report lists these. Imports no NumPy."""

DEAD, WEAK = 0.08, 0.55  # of the light of a sound LED
MOST_STRAY = 5.0  # across the unlit frame, where a picture has 90
MOST_BANDING = 0.008
MOST_MARKS = 0.009  # a finger shows twice this and more, so none can be saved as the window
MOST_LOST = 0.4  # of the frames
MOST_CRUSHED = 25.0  # light that shows as black, where a picture has 90
COARSEST_STEP = 8.0  # light for one grey level, between a finger's darkest and its brightest
MOST_NOISE = 0.04
LEAST_SEPARATION = 3.0  # times as sharp a shadow on the diffuser as on a finger
LEAST_EXPOSURE = 0.5
