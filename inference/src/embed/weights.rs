//! Reads rows of tensors from a safetensors file, and never the whole of it.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use half::{bf16, f16};
use lore_base::{Error, Result};
use serde::Deserialize;
use serde_json::Value;

use super::layout::{WEIGHTS, lacks};
use super::linear::widely;
use super::unsupported;

const MAX_HEADER_BYTES: u64 = 16 << 20;
/// A model with a head for some task has one of these before each name.
const PREFIXES: [&str; 3] = ["", "bert.", "roberta."];

#[derive(Clone, Copy, Deserialize)]
enum Number {
    F32,
    F16,
    #[serde(rename = "BF16")]
    Bf16,
}

#[derive(Deserialize)]
struct Entry {
    dtype: Number,
    shape: Vec<usize>,
    data_offsets: [u64; 2],
}

pub(super) struct Weights {
    path: PathBuf,
    header: HashMap<String, Value>,
    data: Range<u64>,
}

/// A list of numbers counts as one row.
pub(super) struct Tensor {
    number: Number,
    start: u64,
    pub rows: usize,
    pub width: usize,
}

/// Each thread has its own.
pub(super) struct Reader<'a> {
    path: &'a Path,
    file: File,
    bytes: Vec<u8>,
}

impl Weights {
    pub(super) fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(WEIGHTS);
        let read = || -> io::Result<_> {
            let (mut file, mut length, mut header) = (File::open(&path)?, [0; 8], Vec::new());
            file.read_exact(&mut length)?;
            (&file).take(u64::from_le_bytes(length).min(MAX_HEADER_BYTES)).read_to_end(&mut header)?;
            Ok((serde_json::from_slice(&header)?, 8 + header.len() as u64..file.metadata()?.len()))
        };
        let (header, data) = read().map_err(|error| match error.kind() {
            ErrorKind::NotFound => lacks(WEIGHTS),
            ErrorKind::InvalidData | ErrorKind::UnexpectedEof => {
                unsupported(format!("its {WEIGHTS} is not in that format"))
            }
            _ => Error::storage("read", &path, &error),
        })?;
        Ok(Self { path, header, data })
    }

    /// It must have `rows` rows, if that is given.
    pub(super) fn tensor(&self, name: &str, rows: Option<usize>, width: usize) -> Result<Tensor> {
        let fault = |fault: &str| unsupported(format!("{name} in its {WEIGHTS} {fault}"));
        let entry = PREFIXES.iter().find_map(|prefix| self.header.get(&format!("{prefix}{name}")));
        let entry = Entry::deserialize(entry.ok_or_else(|| fault("is missing"))?);
        let Entry { dtype, shape, data_offsets: [start, end] } = entry.map_err(|_| fault("is not F32, F16 or BF16"))?;
        let found = if shape.len() == 2 { shape[0] } else { 1 };
        let bytes = (found as u64).saturating_mul(width as u64).saturating_mul(dtype.bytes() as u64);
        if shape.last() != Some(&width)
            || rows.is_some_and(|rows| rows != found)
            || end.checked_sub(start) != Some(bytes)
        {
            return Err(fault("has the wrong shape"));
        }
        if self.data.start.saturating_add(end) > self.data.end {
            return Err(fault("is cut short"));
        }
        Ok(Tensor { number: dtype, start: self.data.start + start, rows: found, width })
    }

    pub(super) fn reader(&self) -> Result<Reader<'_>> {
        let file = File::open(&self.path).map_err(|error| Error::storage("read", &self.path, &error))?;
        Ok(Reader { path: &self.path, file, bytes: Vec::new() })
    }

    pub(super) fn list(&self, name: &str, width: usize) -> Result<Vec<f32>> {
        let mut numbers = Vec::new();
        self.reader()?.read(&self.tensor(name, Some(1), width)?, 0..1, &mut numbers).map(|()| numbers)
    }
}

impl Number {
    fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F16 | Self::Bf16 => 2,
        }
    }
}

impl Reader<'_> {
    /// Adds these rows to the end of `numbers`.
    pub(super) fn read(&mut self, tensor: &Tensor, rows: Range<usize>, numbers: &mut Vec<f32>) -> Result<()> {
        if rows.end > tensor.rows {
            return Err(unsupported(format!("its {WEIGHTS} has fewer tokens or positions than its other files")));
        }
        let row_bytes = tensor.width * tensor.number.bytes();
        self.bytes.resize(rows.len() * row_bytes, 0);
        let start = SeekFrom::Start(tensor.start + (rows.start * row_bytes) as u64);
        let read = self.file.seek(start).and_then(|_| self.file.read_exact(&mut self.bytes));
        read.map_err(|error| Error::storage("read", self.path, &error))?;
        let bytes = &self.bytes;
        widely(
            #[inline(always)]
            || match tensor.number {
                Number::F32 => numbers.extend(bytes.as_chunks().0.iter().map(|four| f32::from_le_bytes(*four))),
                Number::F16 => numbers.extend(bytes.as_chunks().0.iter().map(|two| f16::from_le_bytes(*two).to_f32())),
                Number::Bf16 => {
                    numbers.extend(bytes.as_chunks().0.iter().map(|two| bf16::from_le_bytes(*two).to_f32()))
                }
            },
        );
        Ok(())
    }
}
