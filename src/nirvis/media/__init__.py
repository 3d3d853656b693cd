"""Folders, video files, streams and cameras."""
