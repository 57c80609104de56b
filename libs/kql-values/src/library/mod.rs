//! The built-in scalar functions, by subject. Those that need more than their arguments' values are the binder's.

mod anomalies;
mod arrays;
mod bags;
mod dates;
mod documents;
mod encodings;
mod fitting;
mod math;
mod network;
pub mod patterns;
mod series;
pub mod sketches;
mod text;
mod units;

use crate::Function;

pub const ALL: [&[Function]; 14] = [
    text::FUNCTIONS,
    math::FUNCTIONS,
    dates::FUNCTIONS,
    patterns::FUNCTIONS,
    arrays::FUNCTIONS,
    bags::FUNCTIONS,
    encodings::FUNCTIONS,
    documents::FUNCTIONS,
    network::FUNCTIONS,
    series::FUNCTIONS,
    fitting::FUNCTIONS,
    anomalies::FUNCTIONS,
    sketches::FUNCTIONS,
    units::FUNCTIONS,
];
