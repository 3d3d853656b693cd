"""The parts of the keypoint paper: dense SIFT, point sets, FCBF, and PCA with LDA."""
