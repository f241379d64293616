"""What every layer needs: errors, units, files, progress, compilation and hashing."""
