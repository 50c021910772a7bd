//! A grid with one bit per cell, stored in lines, which are rows or columns. A set bit is a blocked cell. Everything
//! outside the grid is blocked.

/// Each line has this many blocked bits before it and at least as many after, so that reads need no edge cases.
const PAD_BITS: i32 = 64;

#[derive(Clone)]
pub(crate) struct Bitmap {
    length: usize,
    line_count: usize,
    stride: usize,
    /// The lines, with one blocked line of padding before the first and after the last.
    words: Vec<u64>,
}

impl Bitmap {
    fn blocked(length: usize, line_count: usize) -> Bitmap {
        let stride = length.div_ceil(64) + 3;
        Bitmap { length, line_count, stride, words: vec![!0; stride * (line_count + 2)] }
    }

    pub fn new<T: Copy>(cells: &[T], length: usize, is_blocked: impl Fn(T) -> bool) -> Bitmap {
        let mut bitmap = Bitmap::blocked(length, cells.len() / length);
        for (line, cells) in cells.chunks_exact(length).enumerate() {
            for (index, cells) in cells.chunks(64).enumerate() {
                let word = cells.iter().rfold(!0, |word, &cell| word << 1 | u64::from(is_blocked(cell)));
                let word_index = bitmap.word_index(line, index);
                bitmap.words[word_index] = word;
            }
        }
        bitmap
    }

    fn word_index(&self, line: usize, word: usize) -> usize {
        (line + 1) * self.stride + 1 + word
    }

    pub fn length(&self) -> i32 {
        self.length as i32
    }

    pub fn line_count(&self) -> i32 {
        self.line_count as i32
    }

    /// The 64 bits from `start` on, lowest first. `line` may be one line outside the grid, and `start` may range from
    /// -64 to the line's length.
    #[inline(always)]
    pub fn window(&self, line: i32, start: i32) -> u64 {
        let bit = (start + PAD_BITS) as usize;
        let word_index = (line + 1) as usize * self.stride + bit / 64;
        let pair = &self.words[word_index..word_index + 2];
        ((u128::from(pair[1]) << 64 | u128::from(pair[0])) >> (bit % 64)) as u64
    }

    pub fn transposed(&self) -> Bitmap {
        let mut result = Bitmap::blocked(self.line_count, self.length);
        for first_line in (0..self.line_count).step_by(64) {
            for word in 0..self.length.div_ceil(64) {
                let mut block = [!0; 64];
                for (line, bits) in (first_line..self.line_count).zip(&mut block) {
                    *bits = self.words[self.word_index(line, word)];
                }
                transpose(&mut block);
                for (line, bits) in (word * 64..self.length).zip(block) {
                    let word_index = result.word_index(line, first_line / 64);
                    result.words[word_index] = bits;
                }
            }
        }
        result
    }

    /// ORs each line with the next `span - 1` lines.
    pub fn dilated(mut self, span: usize) -> Bitmap {
        let mut covered = 1;
        while covered < span {
            let more = covered.min(span - covered);
            for word_index in 0..self.words.len() {
                self.words[word_index] |=
                    self.words.get(word_index + more * self.stride).copied().unwrap_or(!0);
            }
            covered += more;
        }
        self
    }
}

/// Transposes a 64 by 64 bit matrix: swaps its two off-diagonal quarters, then does the same within each quarter.
fn transpose(block: &mut [u64; 64]) {
    let mut low = u64::from(u32::MAX);
    for half in [32, 16, 8, 4, 2, 1] {
        for line in (0..64).filter(|line| line & half == 0) {
            let differing = (block[line] >> half ^ block[line + half]) & low;
            block[line] ^= differing << half;
            block[line + half] ^= differing;
        }
        low ^= low << (half / 2);
    }
}
