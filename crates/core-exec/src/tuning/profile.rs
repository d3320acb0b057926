//! An autotuner's samples as JSON. Users keep these files, so every version that was ever written must load.

use serde::{Deserialize, Serialize};

use super::{
    Autotuner,
    autotuner::{Moments, Samples},
};
use crate::{ProfileError, Result, context::lock};

const VERSION: u64 = 1;

/// Room for about 100,000 entries.
const MAX_BYTES: usize = 16 << 20;

/// What every version has.
#[derive(Deserialize)]
struct Header {
    version: u64,
}

#[derive(Serialize, Deserialize)]
struct Profile {
    version: u64,
    adapter: String,
    checksum: String,
    entries: Vec<Entry>,
}

/// Whole numbers only, so that the checksum survives any JSON library.
#[derive(Serialize, Deserialize)]
struct Entry {
    operation: String,
    variant: String,
    bucket: u32,
    samples: u64,
    mean_size: u64,
    mean_ns: u64,
    deviation_ns: u64,
}

/// 64-bit FNV-1a of the compact JSON.
fn checksum(adapter: &str, entries: &[Entry]) -> String {
    let bytes = serde_json::to_vec(&(adapter, entries)).unwrap_or_default();
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3);
    format!("{:016x}", bytes.into_iter().fold(0xCBF2_9CE4_8422_2325, mix))
}

impl Autotuner {
    /// The samples as a JSON profile: sorted, with a version, the adapter's identity and a checksum.
    pub fn save(&self) -> String {
        let nanoseconds =
            |duration: std::time::Duration| u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX);
        let entries = self.measurements().into_iter().map(|measured| Entry {
            mean_size: (measured.mean_size.round() as u64)
                .clamp(1 << measured.bucket, u64::MAX >> (63 - measured.bucket)),
            mean_ns: nanoseconds(measured.mean),
            deviation_ns: nanoseconds(measured.deviation),
            operation: measured.operation,
            variant: measured.variant,
            bucket: measured.bucket,
            samples: measured.samples,
        });
        let (adapter, entries) = (self.adapter.to_string(), entries.collect::<Vec<_>>());
        let profile = Profile { version: VERSION, checksum: checksum(&adapter, &entries), adapter, entries };
        serde_json::to_string_pretty(&profile).unwrap_or_default()
    }

    /// Replaces the samples with those of a profile from [`Self::save`], of this or any earlier release.
    ///
    /// A profile that is damaged, over 16 MiB, newer or of another adapter is an
    /// [`Error::Profile`](crate::Error::Profile), and changes nothing.
    pub fn load(&self, json: &str) -> Result<()> {
        *lock(&self.samples) = self.parse(json)?;
        Ok(())
    }

    fn parse(&self, json: &str) -> Result<Samples, ProfileError> {
        let damaged = |reason: &dyn ToString| ProfileError::Damaged { reason: reason.to_string() };
        let json = json.trim_start_matches('\u{feff}');
        if json.len() > MAX_BYTES {
            return Err(damaged(&format!("it has {} bytes, and the limit is {MAX_BYTES}", json.len())));
        }
        match serde_json::from_str::<Header>(json).map_err(|error| damaged(&error))?.version {
            0 => return Err(damaged(&"there is no version 0")),
            1..=VERSION => {}
            found => return Err(ProfileError::Newer { found, supported: VERSION }),
        }
        let profile: Profile = serde_json::from_str(json).map_err(|error| damaged(&error))?;
        if profile.checksum != checksum(&profile.adapter, &profile.entries) {
            return Err(damaged(&"its checksum does not match its contents"));
        }
        if profile.adapter != *self.adapter {
            return Err(ProfileError::Foreign { found: profile.adapter, expected: self.adapter.to_string() });
        }
        let mut samples = Samples::new();
        for (index, entry) in profile.entries.into_iter().enumerate() {
            let moments = Moments {
                count: entry.samples,
                mean_size: entry.mean_size as f64,
                mean_ns: entry.mean_ns as f64,
                squares: (entry.deviation_ns as f64).powi(2) * entry.samples.saturating_sub(1) as f64,
            };
            let is_sound = entry.samples > 0 && entry.mean_size.checked_ilog2() == Some(entry.bucket);
            if !is_sound || samples.insert((entry.operation, entry.variant, entry.bucket), moments).is_some()
            {
                return Err(damaged(&format!("entry {index} is repeated, empty, or outside its bucket")));
            }
        }
        Ok(samples)
    }
}
