//! What game servers and clients are told.
