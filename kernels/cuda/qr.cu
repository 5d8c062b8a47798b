// QR panels.
#include "qr_pipeline.cuh"
#include "qr_strip.cuh"
