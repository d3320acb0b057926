//! Checks any contributor against the rules for every operation.
