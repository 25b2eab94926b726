//! The vectors of passages, in one file of equal records: a key, a scale, a byte for each number, and a checksum.
//!
//! The key is a hash of the embedded text, so no event makes a record wrong. One that nothing has is only never looked up.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use lore_engine::{Error, Result};

/// The bytes of a record that are not its numbers.
const FRAME_BYTES: usize = 16;
const RECORDS_READ: usize = 512;
/// A question's numbers are finer than a passage's, and coarse enough that no sum of products overflows.
const LARGEST_OF_QUESTION: f32 = 2047.0;

pub struct VectorFile {
    pub path: PathBuf,
    /// How many numbers a vector has.
    pub width: usize,
    /// It starts each checksum, so that another model's records count as damaged.
    pub model: u32,
}

pub struct Vector<'a> {
    pub key: u64,
    scale: f32,
    numbers: Cow<'a, [u8]>,
}

/// What a reading of the whole file met.
#[derive(Default)]
pub struct Condition {
    pub records: usize,
    /// Or it is missing.
    pub is_damaged: bool,
}

/// A vector that others are compared with.
pub struct Probe {
    scale: f32,
    numbers: Vec<i16>,
}

fn scale_of(numbers: &[f32], largest: f32) -> f32 {
    numbers.iter().fold(f32::MIN_POSITIVE, |most, number| most.max(number.abs())) / largest
}

impl Probe {
    pub fn of(numbers: &[f32]) -> Self {
        let scale = scale_of(numbers, LARGEST_OF_QUESTION);
        Self { scale, numbers: numbers.iter().map(|number| (number / scale).round() as i16).collect() }
    }

    pub fn cosine(&self, vector: &Vector) -> f32 {
        let products = self.numbers.iter().zip(&*vector.numbers);
        let sum = products.fold(0i32, |sum, (a, b)| sum.wrapping_add(i32::from(*a) * i32::from(*b as i8)));
        sum as f32 * self.scale * vector.scale
    }
}

impl Vector<'_> {
    pub fn into_owned(self) -> Vector<'static> {
        Vector { key: self.key, scale: self.scale, numbers: self.numbers.into_owned().into() }
    }

    pub fn numbers(&self) -> impl ExactSizeIterator<Item = f32> {
        self.numbers.iter().map(move |number| f32::from(*number as i8) * self.scale)
    }
}

impl VectorFile {
    fn record_bytes(&self) -> usize {
        self.width + FRAME_BYTES
    }

    fn checksum(&self, bytes: &[u8]) -> [u8; 4] {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.model);
        hasher.update(bytes);
        hasher.finalize().to_le_bytes()
    }

    pub fn record(&self, key: u64, numbers: &[f32]) -> Vec<u8> {
        let scale = scale_of(numbers, 127.0);
        let mut record = [&key.to_le_bytes()[..], &scale.to_le_bytes()].concat();
        record.extend(numbers.iter().map(|number| (number / scale).round() as i8 as u8));
        record.extend(self.checksum(&record));
        record
    }

    /// `None` for each record that is damaged.
    pub fn vectors_in<'a>(&self, records: &'a [u8]) -> impl Iterator<Item = Option<Vector<'a>>> {
        records.chunks_exact(self.record_bytes()).map(|record| {
            let (bytes, _) = record.split_last_chunk().filter(|(bytes, sum)| self.checksum(bytes) == **sum)?;
            let (key, rest) = bytes.split_first_chunk()?;
            let (scale, numbers) = rest.split_first_chunk()?;
            Some(Vector { key: u64::from_le_bytes(*key), scale: f32::from_le_bytes(*scale), numbers: numbers.into() })
        })
    }

    /// Visits each sound vector. A part of a record at the end is being written, and is no damage.
    pub fn read(&self, mut visit: impl FnMut(Vector)) -> Condition {
        let mut condition = Condition::default();
        let read = self.each_run(|records| {
            for vector in self.vectors_in(records) {
                condition.records += 1;
                condition.is_damaged |= vector.map(&mut visit).is_none();
            }
            Ok(())
        });
        Condition { is_damaged: condition.is_damaged || read.is_err(), ..condition }
    }

    fn each_run(&self, mut visit: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let (file, size) = (File::open(&self.path)?, RECORDS_READ * self.record_bytes());
        let mut records = Vec::with_capacity(size);
        loop {
            records.clear();
            (&file).take(size as u64).read_to_end(&mut records)?;
            visit(&records)?;
            if records.len() < size {
                return Ok(());
            }
        }
    }

    /// The caller must be the file's only writer. What a crash loses is embedded again, so nothing is synced.
    pub fn append(&self, records: &[u8]) -> Result<()> {
        let append = || {
            let mut file = File::options().create(true).write(true).truncate(false).open(&self.path)?;
            let length = file.metadata()?.len();
            file.seek(SeekFrom::Start(length - length % self.record_bytes() as u64))?;
            file.write_all(records)
        };
        append().map_err(|error| Error::storage("write", &self.path, &error))
    }

    /// Drops the records that are damaged or not wanted. The caller must be the file's only writer.
    pub fn retain(&self, mut is_wanted: impl FnMut(u64) -> bool) -> Result<()> {
        let partial = self.path.with_extension("part");
        let mut rewrite = || {
            let mut kept = BufWriter::new(File::create(&partial)?);
            let copied = self.each_run(|records| {
                let all = records.chunks(self.record_bytes()).zip(self.vectors_in(records));
                let mut wanted = all.filter(|(_, vector)| vector.as_ref().is_some_and(|vector| is_wanted(vector.key)));
                wanted.try_for_each(|(record, _)| kept.write_all(record))
            });
            match copied {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => kept.into_inner()?.sync_all()?,
            }
            fs::rename(&partial, &self.path)
        };
        rewrite()
            .inspect_err(|_| _ = fs::remove_file(&partial))
            .map_err(|error| Error::storage("write", &self.path, &error))
    }
}
