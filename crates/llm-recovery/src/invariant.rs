//! No runtime invariant: each retry that it asks for follows the removal of an image, so it runs
//! out of images and cannot loop.
