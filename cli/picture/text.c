// A small stroke font, so that pictures need no font file.
#include <string.h>

#include "cli/picture/canvas.h"

enum { BASELINE = 6, ADVANCE = 6 };

// Strokes, parted by spaces, of points "xy". x runs from 0 to 4; y from 0 at the top of a capital,
// through 2 at the top of an "x" and the baseline, to 8.
// clang-format off
static const char *const glyphs[128] = {
    ['0'] = "103041453616050110", ['1'] = "112026 1636", ['2'] = "011030414205 050646",
    ['3'] = "01103041423323 334445361605", ['4'] = "36300444", ['5'] = "400002324345361605",
    ['6'] = "30100105163645443303", ['7'] = "004016", ['8'] = "1302011030414233130405163645443313",
    ['9'] = "16364541301001021343",
    ['A'] = "062046 1434", ['B'] = "003041423303 334445360600", ['C'] = "4130100105163645",
    ['D'] = "00304145360600", ['E'] = "40000646 0333", ['F'] = "400006 0333",
    ['G'] = "41301001051636454323", ['H'] = "0006 4046 0343", ['I'] = "1030 2026 1636",
    ['J'] = "4045361605", ['K'] = "0006 4004 2246", ['L'] = "000646", ['M'] = "0600234046",
    ['N'] = "06004640", ['O'] = "103041453616050110", ['P'] = "06003041423303",
    ['Q'] = "103041453616050110 2447", ['R'] = "06003041423303 2346",
    ['S'] = "413010010213334445361605", ['T'] = "0040 2026", ['U'] = "000516364540",
    ['V'] = "002640", ['W'] = "0016223640", ['X'] = "0046 4006", ['Y'] = "002340 2326",
    ['Z'] = "00400646",
    ['a'] = "12324346 4414051646", ['b'] = "00063645433202", ['c'] = "421203051646",
    ['d'] = "40461605031242", ['e'] = "044443321203051636", ['f'] = "40302126 1242",
    ['g'] = "461605031242473818", ['h'] = "0006 02324346", ['i'] = "122226 1636 2020",
    ['j'] = "2232372818 3030", ['k'] = "0006 320436", ['l'] = "10202536",
    ['m'] = "0602324346 2226", ['n'] = "0602324346", ['o'] = "123243453616050312",
    ['p'] = "08023243453606", ['q'] = "48421203051646", ['r'] = "1216 143242",
    ['s'] = "4212031434453606", ['t'] = "10152636 0232", ['u'] = "0205164642", ['v'] = "022642",
    ['w'] = "0216233642", ['x'] = "0246 4206", ['y'] = "0226 421808", ['z'] = "02420646",
    [' '] = "", ['.'] = "2626", [','] = "2617", [':'] = "2222 2626", ['-'] = "1333",
    ['+'] = "0343 2125", ['_'] = "0747", ['/'] = "4006", ['%'] = "4006 1111 3535",
    ['('] = "30222436", [')'] = "10222416", ['?'] = "01103041422324 2626",
};
// clang-format on

static place point_at(place origin, double unit, const char *digits) {
  return (place){origin.x + unit * (digits[0] - '0'),
                 origin.y + unit * (digits[1] - '0' - BASELINE)};
}

void draw_text(canvas *self, place at, double size, colour ink, const char *text) {
  const double unit = size / BASELINE;
  for (; *text; text++) {
    const unsigned char letter = (unsigned char)*text;
    for (const char *strokes = glyphs[letter < 128 && glyphs[letter] ? letter : '?']; *strokes;) {
      const size_t length = strcspn(strokes, " ");
      for (size_t i = 2; i < length; i += 2) {
        const place from = point_at(at, unit, strokes + i - 2);
        const place to = point_at(at, unit, strokes + i);
        const bool dot = strncmp(strokes + i - 2, strokes + i, 2) == 0;
        draw_line(self, from, to, (dot ? 1.2 : 0.7) * unit, ink);
      }
      strokes += length + (strokes[length] == ' ');
    }
    at.x += ADVANCE * unit;
  }
}

double text_width(double size, const char *text) {
  return size / BASELINE * (ADVANCE * (double)strlen(text) - 2);
}
