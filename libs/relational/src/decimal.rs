//! Exact arithmetic on decimals of up to 38 digits. Each is a whole number and a scale.

use crate::plan::Arithmetic;
use ethnum::I256;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Problem {
    Overflow,
    DivideByZero,
}

/// Ten to the power of `exponent`, which is at most 38.
pub fn power_of_ten(exponent: u8) -> i128 {
    const POWERS: [i128; 39] = {
        let (mut powers, mut index) = ([1; 39], 1);
        while index < powers.len() {
            powers[index] = powers[index - 1] * 10;
            index += 1;
        }
        powers
    };
    POWERS[usize::from(exponent)]
}

/// Rounds half away from zero.
pub fn rescale(value: i128, scale: u8, to: (u8, u8)) -> Result<i128, Problem> {
    fit(I256::new(value), scale, to)
}

/// The float's exact value, rounded half away from zero.
pub fn from_float(value: f64, to @ (_, scale): (u8, u8)) -> Result<i128, Problem> {
    if value.is_nan() || value.abs() >= 2e38 {
        return Err(Problem::Overflow);
    }
    let bits = value.abs().to_bits();
    let (mantissa, exponent) = (bits & ((1 << 52) - 1) | 1 << 52, (bits >> 52) as i32 - 1075);
    let scaled = I256::from(mantissa) * power_of_ten(scale);
    let size = match exponent {
        0.. => scaled << exponent,
        -200.. => ((scaled >> (-exponent - 1)) + 1) >> 1,
        _ => I256::ZERO,
    };
    fit(if value < 0.0 { -size } else { size }, scale, to)
}

/// The nearest float.
pub fn to_float(value: i128, scale: u8) -> f64 {
    // Where both are exact as floats, their quotient is rounded only once.
    if value.unsigned_abs() < 1 << 53 && scale <= 22 {
        return value as i64 as f64 / power_of_ten(scale) as f64;
    }
    format!("{value}e-{scale}").parse().unwrap_or_default()
}

pub fn compare((left, left_scale): (i128, u8), (right, right_scale): (i128, u8)) -> std::cmp::Ordering {
    (I256::new(left) * power_of_ten(right_scale)).cmp(&(I256::new(right) * power_of_ten(left_scale)))
}

/// A quotient is cut at the result's scale. Any other exact result is rounded to it.
pub fn calculate(
    operation: Arithmetic,
    (left, left_scale): (i128, u8),
    (right, right_scale): (i128, u8),
    result @ (_, result_scale): (u8, u8),
) -> Result<i128, Problem> {
    let (left, right, scale) = (I256::new(left), I256::new(right), left_scale.max(right_scale));
    let aligned = || (left * power_of_ten(scale - left_scale), right * power_of_ten(scale - right_scale));
    match operation {
        Arithmetic::Divide | Arithmetic::Remainder if right == 0 => Err(Problem::DivideByZero),
        Arithmetic::Add => fit(aligned().0 + aligned().1, scale, result),
        Arithmetic::Subtract => fit(aligned().0 - aligned().1, scale, result),
        Arithmetic::Remainder => fit(aligned().0 % aligned().1, scale, result),
        Arithmetic::Multiply => fit(left * right, left_scale + right_scale, result),
        Arithmetic::Divide => {
            // A dividend that overflows 256 bits, over a divisor of 38 digits, has a quotient of more than 38.
            let quotient = match (result_scale + right_scale).checked_sub(left_scale) {
                Some(shift) => left.checked_mul(wide_power(shift)).ok_or(Problem::Overflow)? / right,
                None => left / (right * power_of_ten(left_scale - result_scale - right_scale)),
            };
            fit(quotient, result_scale, result)
        }
    }
}

fn wide_power(exponent: u8) -> I256 {
    I256::new(power_of_ten(exponent / 2)) * power_of_ten(exponent - exponent / 2)
}

fn fit(value: I256, scale: u8, (precision, wanted): (u8, u8)) -> Result<i128, Problem> {
    let scaled = match scale.checked_sub(wanted) {
        Some(0) => value,
        Some(extra) => (value + value.signum() * (wide_power(extra) / 2)) / wide_power(extra),
        None => value.checked_mul(wide_power(wanted - scale)).ok_or(Problem::Overflow)?,
    };
    if scaled.abs() < power_of_ten(precision) { Ok(scaled.as_i128()) } else { Err(Problem::Overflow) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotients_are_cut_and_other_results_are_rounded() {
        assert_eq!(calculate(Arithmetic::Divide, (2, 0), (30, 1), (8, 6)), Ok(666_666));
        assert_eq!(calculate(Arithmetic::Multiply, (-15, 1), (1, 1), (8, 1)), Ok(-2));
        assert_eq!(calculate(Arithmetic::Remainder, (-75, 1), (2, 0), (8, 1)), Ok(-15));
    }

    #[test]
    fn the_widest_operands_overflow_and_never_wrap() {
        let widest = power_of_ten(38) - 1;
        assert_eq!(calculate(Arithmetic::Multiply, (widest, 38), (widest, 38), (38, 6)), Ok(1_000_000));
        assert_eq!(calculate(Arithmetic::Add, (widest, 0), (widest, 0), (38, 0)), Err(Problem::Overflow));
        assert_eq!(calculate(Arithmetic::Divide, (widest, 0), (1, 38), (38, 38)), Err(Problem::Overflow));
    }
}
