"""From the camera and the board to one good picture: placement, exposure and calibration."""
