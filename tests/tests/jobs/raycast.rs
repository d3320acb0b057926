//! raycast
