//! Reads a file on a second thread, a few chunks ahead of its user.
//!
//! Copying a long transcript out of the kernel takes nearly as long as parsing it.

use std::io::{self, BufRead, Read};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

const BUFFERS: usize = 4;

pub struct ReadAhead {
    chunk: Vec<u8>,
    consumed: usize,
    filled: Receiver<io::Result<Vec<u8>>>,
    /// Dropping this ends the thread.
    emptied: Sender<Vec<u8>>,
}

impl ReadAhead {
    pub fn start(mut source: impl Read + Send + 'static, chunk_size: usize) -> io::Result<Self> {
        let ((emptied, to_fill), (send, filled)) = (channel::<Vec<u8>>(), channel());
        thread::Builder::new().spawn(move || {
            for mut buffer in vec![Vec::new(); BUFFERS].into_iter().chain(to_fill) {
                buffer.resize(chunk_size, 0);
                let chunk = match source.read(&mut buffer) {
                    Ok(0) => return,
                    read => read.map(|length| {
                        buffer.truncate(length);
                        buffer
                    }),
                };
                if send.send(chunk).is_err() {
                    return;
                }
            }
        })?;
        Ok(Self {
            chunk: Vec::new(),
            consumed: 0,
            filled,
            emptied,
        })
    }
}

impl BufRead for ReadAhead {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        // A channel that has closed is the end of the file.
        if self.consumed == self.chunk.len()
            && let Ok(next) = self.filled.recv()
        {
            let _thread_has_ended = self.emptied.send(std::mem::replace(&mut self.chunk, next?));
            self.consumed = 0;
        }
        Ok(&self.chunk[self.consumed..])
    }

    fn consume(&mut self, length: usize) {
        self.consumed += length;
    }
}

impl Read for ReadAhead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_every_byte_in_order() {
        let bytes: Vec<u8> = (0..=u8::MAX).cycle().take(1_000).collect();
        let mut read = Vec::new();
        let mut reader = ReadAhead::start(io::Cursor::new(bytes.clone()), 7).unwrap();
        reader.read_to_end(&mut read).unwrap();
        assert_eq!(read, bytes);
    }
}
