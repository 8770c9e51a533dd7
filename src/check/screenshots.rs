//! Keeping the screenshots that a check has left, and telling a blank one.

use std::collections::{BTreeMap, HashMap};
use std::fs::Metadata;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use image::{ImageFormat, ImageReader};
use sha2::{Digest, Sha256};

use crate::system::{digest, files};
use crate::text::names;
use crate::workspace::screenshots::{REPORT_FOLDER, RESULTS_FOLDER, Screenshots, is_picture};
use crate::workspace::{is_build_output, is_installed};

pub const MAX_COUNT: usize = 200;
const MAX_BYTES: u64 = 10 << 20;
/// Of 255. JPEG adds noise to a plain colour.
const SAME_COLOUR: u8 = 12;
/// A small letter has more pixels than this.
const STRAY_PIXELS: usize = 16;

#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    /// A glob for those that are not Playwright's.
    pub artifacts: Option<&'a str>,
    /// The folder that gets the copies.
    pub store: &'a Path,
}

/// Copies the pictures that were written in `checkout` after the file `started`. Any that is newer
/// than `playwright_started` is Playwright's. Returns each one's name, with that of its copy.
pub(super) fn collect(
    wanted: Wanted,
    checkout: &Path,
    started: &Path,
    playwright_started: &Path,
) -> Result<BTreeMap<String, String>> {
    // Unlike the time of modification, a program cannot set this one.
    let changed_at = |file: &Metadata| (file.ctime(), file.ctime_nsec());
    let [started, playwright_started] = [started, playwright_started]
        .map(|it| it.symlink_metadata().ok().map(|it| changed_at(&it)));
    let mut kept = BTreeMap::new();
    if wanted.artifacts.is_none()
        && playwright_started.is_none()
        && !checkout.join(RESULTS_FOLDER).exists()
    {
        return Ok(kept);
    }
    let named = Screenshots::of(wanted.artifacts);
    for path in files::own_files(checkout) {
        let name = names::text(path.strip_prefix(checkout)?.as_os_str().as_encoded_bytes());
        let is_a_copy =
            name.split('/').any(|it| it == REPORT_FOLDER || it.starts_with(".playwright"));
        let since = match named.has(&name) {
            true => started,
            false => playwright_started.filter(|_| !is_build_output(&name) && !is_installed(&name)),
        };
        let Some(since) = since.filter(|_| is_picture(&name) && !is_a_copy) else { continue };
        let Ok(file) = files::open_plain(&path) else { continue };
        let facts = file.metadata()?;
        // A second link may be to a file of the person's.
        if changed_at(&facts) < since || facts.nlink() > 1 || facts.len() > MAX_BYTES {
            continue;
        }
        let mut bytes = vec![];
        file.take(MAX_BYTES).read_to_end(&mut bytes)?;
        let ending = match image::guess_format(&bytes) {
            Ok(ImageFormat::Png) => "png",
            Ok(ImageFormat::Jpeg) => "jpeg",
            _ => continue,
        };
        let copy = format!("{:.32}.{ending}", digest::hex(Sha256::new_with_prefix(&bytes)));
        files::write_atomically(&wanted.store.join(&copy), bytes)?;
        // Playwright names one after how its test ended.
        kept.insert(
            name.replace("/test-failed-", "/test-").replace("/test-finished-", "/test-"),
            copy,
        );
        if kept.len() == MAX_COUNT {
            break;
        }
    }
    // It also copies what a test attaches.
    let is_attached = |name: &str| name.contains("/attachments/");
    let originals =
        Vec::from_iter(kept.iter().filter(|it| !is_attached(it.0)).map(|it| it.1.clone()));
    kept.retain(|name, copy| !is_attached(name) || !originals.contains(copy));
    Ok(kept)
}

/// Whether it has one colour all over. One that cannot be decoded shows nothing either.
pub fn is_blank(file: &Path) -> bool {
    let Some(picture) = ImageReader::open(file).ok().and_then(|reader| reader.decode().ok()) else {
        return true;
    };
    let picture = picture.into_rgba8();
    let pixels = picture.as_raw().as_chunks::<4>().0;
    let mut counts: HashMap<[u8; 4], usize> = HashMap::new();
    for pixel in pixels.iter().step_by(pixels.len() / 1000 + 1) {
        *counts.entry(*pixel).or_default() += 1;
    }
    let Some((ground, _)) = counts.into_iter().max_by_key(|(_, count)| *count) else { return true };
    let differs = |pixel: &&[u8; 4]| {
        **pixel != ground
            && pixel[3].max(ground[3]) > 0
            && pixel.iter().zip(ground).any(|(one, other)| one.abs_diff(other) > SAME_COLOUR)
    };
    pixels.iter().filter(differs).nth(STRAY_PIXELS).is_none()
}

#[cfg(test)]
mod tests {
    use image::{Rgb, RgbImage};

    use super::*;

    #[test]
    fn a_word_on_a_page_is_not_blank_and_any_plain_colour_is() {
        let folder = tempfile::tempdir().unwrap();
        for ending in ["png", "jpeg"] {
            for (ground, ink, expected) in [(255, 0, true), (20, 0, true), (255, 40, false)] {
                let mut picture = RgbImage::from_pixel(160, 90, Rgb([ground, ground, 200]));
                (0..ink).for_each(|x| picture.put_pixel(x, 0, Rgb([90, 90, 90])));
                let file = folder.path().join(format!("page.{ending}"));
                picture.save(&file).unwrap();
                assert_eq!(is_blank(&file), expected, "{ending}: {ink} pixels on {ground}");
            }
        }
    }
}
