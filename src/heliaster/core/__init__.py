"""The code that flares, cycle and spectra share: file access, model files, method classes, parallel work and plots."""
