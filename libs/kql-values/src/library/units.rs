//! The `convert_...` functions. A unit is a base unit's name, perhaps after a metric prefix.

use crate::function::{Arguments, some};
use crate::{Function, Value};
use std::f64::consts::PI;

type Units = &'static [(&'static str, f64)];

const INCH: f64 = 0.0254;
const FOOT: f64 = 0.3048;
const POUND: f64 = 0.453_592_37;
const GRAVITY: f64 = 9.806_65;
const US_GALLON: f64 = 0.003_785_411_784;
const IMPERIAL_GALLON: f64 = 0.004_546_09;

#[rustfmt::skip]
const PREFIXES: Units = &[
    ("", 1.0), ("nano", 1e-9), ("micro", 1e-6), ("milli", 1e-3), ("centi", 1e-2), ("deci", 0.1), ("deca", 10.0),
    ("hecto", 1e2), ("kilo", 1e3), ("mega", 1e6), ("giga", 1e9), ("tera", 1e12),
];

#[rustfmt::skip]
const ANGLES: Units = &[
    ("degree", 1.0), ("arcminute", 1.0 / 60.0), ("arcsecond", 1.0 / 3600.0), ("gradian", 0.9), ("radian", 180.0 / PI),
    ("natomil", 9.0 / 160.0), ("revolution", 360.0),
];

#[rustfmt::skip]
const ENERGIES: Units = &[
    ("joule", 1.0), ("britishthermalunit", 1_055.055_852_62), ("calorie", 4.184), ("electronvolt", 1.602_176_565e-19),
    ("erg", 1e-7), ("footpound", 1.355_817_948), ("horsepowerhour", 2_684_519.537_696_172_7), ("wattday", 86_400.0),
    ("watthour", 3600.0), ("thermec", 1.055_055_852_62e8), ("thermimperial", 1.055_055_852_573_48e8),
    ("thermus", 1.054_804e8),
];

#[rustfmt::skip]
const FORCES: Units = &[
    ("newton", 1.0), ("dyn", 1e-5), ("gramforce", GRAVITY / 1e3), ("pond", GRAVITY / 1e3),
    ("ounceforce", POUND * GRAVITY / 16.0), ("poundal", POUND * FOOT), ("poundforce", POUND * GRAVITY),
    ("shorttonforce", 2e3 * POUND * GRAVITY), ("tonneforce", 1e3 * GRAVITY),
];

#[rustfmt::skip]
const LENGTHS: Units = &[
    ("meter", 1.0), ("angstrom", 1e-10), ("astronomicalunit", 1.495_978_707e11), ("chain", 66.0 * FOOT),
    ("datamile", 6e3 * FOOT), ("dtppica", INCH / 6.0), ("dtppoint", INCH / 72.0), ("fathom", 6.0 * FOOT),
    ("foot", FOOT), ("hand", 4.0 * INCH), ("inch", INCH), ("lightyear", 9.460_730_472_580_8e15), ("mil", INCH / 1e3),
    ("mile", 5280.0 * FOOT), ("nauticalmile", 1852.0), ("parsec", 3.085_677_581_28e16),
    ("printerpica", 12.0 * INCH / 72.27), ("printerpoint", INCH / 72.27), ("shackle", 90.0 * FOOT),
    ("solarradius", 6.9551e8), ("twip", INCH / 1440.0), ("ussurveyfoot", 1200.0 / 3937.0), ("yard", 3.0 * FOOT),
];

#[rustfmt::skip]
const MASSES: Units = &[
    ("gram", 1e-3), ("earthmass", 5.9722e24), ("grain", POUND / 7e3), ("longhundredweight", 112.0 * POUND),
    ("longton", 2240.0 * POUND), ("ounce", POUND / 16.0), ("pound", POUND), ("shorthundredweight", 100.0 * POUND),
    ("shortton", 2e3 * POUND), ("slug", POUND * GRAVITY / FOOT), ("solarmass", 1.989_47e30), ("stone", 14.0 * POUND),
    ("tonne", 1e3),
];

const DURATIONS: Units = &[("second", 1.0), ("minute", 60.0), ("hour", 3600.0)];

#[rustfmt::skip]
const VOLUMES: Units = &[
    ("liter", 1e-3), ("acrefoot", 1.0 / 0.000_810_714), ("autablespoon", 2e-5), ("boardfoot", FOOT * FOOT * INCH),
    ("cubicfoot", FOOT * FOOT * FOOT), ("cubicmeter", 1.0), ("imperialbeerbarrel", 36.0 * IMPERIAL_GALLON),
    ("imperialgallon", IMPERIAL_GALLON), ("imperialounce", IMPERIAL_GALLON / 160.0),
    ("imperialpint", IMPERIAL_GALLON / 8.0), ("metriccup", 2.5e-4), ("metricteaspoon", 5e-6),
    ("oilbarrel", 42.0 * US_GALLON), ("uktablespoon", 1.5e-5), ("usbeerbarrel", 31.0 * US_GALLON),
    ("uscustomarycup", US_GALLON / 16.0), ("usgallon", US_GALLON), ("uslegalcup", 2.4e-4),
    ("usounce", US_GALLON / 128.0), ("uspint", US_GALLON / 8.0), ("usquart", US_GALLON / 4.0),
    ("ustablespoon", US_GALLON / 256.0), ("usteaspoon", US_GALLON / 768.0),
];

/// The kelvins in a degree, and at zero.
const TEMPERATURES: [(&str, (f64, f64)); 10] = [
    ("kelvin", (1.0, 0.0)),
    ("degreecelsius", (1.0, 273.15)),
    ("millidegreecelsius", (1e-3, 273.15)),
    ("degreedelisle", (-2.0 / 3.0, 373.15)),
    ("degreefahrenheit", (5.0 / 9.0, 459.67 * 5.0 / 9.0)),
    ("degreenewton", (100.0 / 33.0, 273.15)),
    ("degreerankine", (5.0 / 9.0, 0.0)),
    ("degreereaumur", (1.25, 273.15)),
    ("degreeroemer", (40.0 / 21.0, 273.15 - 7.5 * 40.0 / 21.0)),
    ("solartemperature", (5778.0, 0.0)),
];

macro_rules! converting {
    ($name:literal, $size:expr) => {
        Function::new($name, "real string string -> real", |a| convert(a, |name| Some(($size(name)?, 0.0))))
    };
}

pub const FUNCTIONS: &[Function] = &[
    converting!("convert_angle", |name| size(ANGLES, name)),
    converting!("convert_energy", |name| size(ENERGIES, name)),
    converting!("convert_force", |name| size(FORCES, name)),
    converting!("convert_length", |name| size(LENGTHS, name)),
    converting!("convert_mass", |name| size(MASSES, name)),
    converting!("convert_speed", speed),
    converting!("convert_volume", volume),
    Function::new("convert_temperature", "real string string -> real", |a| {
        convert(a, |name| TEMPERATURES.iter().find(|it| it.0 == name).map(|it| it.1))
    }),
];

fn size(units: Units, name: &str) -> Option<f64> {
    PREFIXES.iter().find_map(|(prefix, times)| {
        let rest = name.strip_prefix(prefix)?;
        Some(units.iter().find(|it| it.0 == rest)?.1 * times)
    })
}

fn speed(name: &str) -> Option<f64> {
    let (length, duration) = if name == "knot" { ("nauticalmile", "hour") } else { name.split_once("per")? };
    Some(size(LENGTHS, length)? / size(DURATIONS, duration)?)
}

fn volume(name: &str) -> Option<f64> {
    size(VOLUMES, name).or_else(|| Some(size(LENGTHS, name.strip_prefix("cubic")?)?.powi(3)))
}

fn convert(arguments: &Arguments, scale: fn(&str) -> Option<(f64, f64)>) -> Option<Value> {
    let unit = |index| {
        let name = arguments.text(index);
        scale(&name.to_lowercase()).or_else(|| arguments.fail(format_args!("Muslin knows no such unit as '{name}'")))
    };
    let (from, to) = (unit(1)?, unit(2)?);
    some((arguments.real(0)? * from.0 + from.1 - to.1) / to.0)
}
