#include "tests/emulation/device/shared.h"

#include <dlfcn.h>
#include <emulation/ptx.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <string>
#include <string_view>

#include "tests/emulation/device/red_zones.h"

namespace vlx::emulation {
namespace {

struct Variable : Span {
  std::string_view symbol;
  size_t file;     // Names in an unnamed namespace are unique only within a file.
  bool in_kernel;  // Declared in a kernel that has been launched, so no other kernel uses it.
};

struct Function {
  const char *symbol;
  size_t file;
};

struct Program {
  std::map<const void *, Variable> variables;
  std::map<const void *, Function> functions;
  std::map<const void *, Kernel> kernels;
  std::map<size_t, Span> dynamic_by_size;
};

Span dynamic;

const char *map_file(const char *path) {
  const int file = open(path, O_RDONLY);
  void *bytes = mmap(nullptr, lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
  if (bytes == MAP_FAILED) fault("cannot read the symbols of %s", path);
  close(file);
  return static_cast<const char *>(bytes);
}

Program *read_program() {
  Dl_info info;
  link_map *module = nullptr;
  dladdr1(&dynamic, &info, reinterpret_cast<void **>(&module), RTLD_DL_LINKMAP);
  const char *elf = map_file(*module->l_name ? module->l_name : "/proc/self/exe");
  const auto *header = reinterpret_cast<const Elf64_Ehdr *>(elf);
  const auto *sections = reinterpret_cast<const Elf64_Shdr *>(elf + header->e_shoff);
  const auto *table = std::find_if(sections, sections + header->e_shnum, [](const auto &section) {
    return section.sh_type == SHT_SYMTAB;
  });
  if (table == sections + header->e_shnum) fault("the program must not be stripped");

  auto *program = new Program;
  const auto *symbols = reinterpret_cast<const Elf64_Sym *>(elf + table->sh_offset);
  size_t file = 0;
  for (size_t at = 0; at < table->sh_size / sizeof *symbols; at++) {
    const Elf64_Sym &symbol = symbols[at];
    const char *name = elf + sections[table->sh_link].sh_offset + symbol.st_name;
    char *address = reinterpret_cast<char *>(module->l_addr + symbol.st_value);  // NOLINT(*-to-ptr)
    const int type = ELF64_ST_TYPE(symbol.st_info);
    if (type == STT_FILE) file++;
    if (type == STT_FUNC) program->functions[address] = {name, file};
    if (type == STT_OBJECT && strstr(name, "B6shared")) {
      const Span span = without_red_zone({address, symbol.st_size});
      program->variables[address] = {span, name, file, false};
      poison(span.begin, span.bytes);
    }
  }
  return program;
}

Program &program() {
  static Program *const instance = read_program();
  return *instance;
}

void adopt(Kernel &kernel, Span variable) {
  kernel.variables.push_back(variable);
  kernel.static_shared_bytes += variable.bytes;
}

}  // namespace

Kernel &find_kernel(const void *address) {
  const auto [entry, is_new] = program().kernels.try_emplace(address);
  Kernel &kernel = entry->second;
  if (!is_new) return kernel;
  const auto found = program().functions.find(address);
  if (found == program().functions.end()) fault("%p is not a kernel of this program", address);
  const Function &function = found->second;
  kernel.symbol = function.symbol;
  // A function _Zf has local variables _ZZfE..., and one with C linkage _ZZ<length>fE...
  const std::string name = function.symbol;
  const std::string prefix = name.rfind("_Z", 0) == 0
                                 ? "_ZZ" + name.substr(2) + "E"
                                 : "_ZZ" + std::to_string(name.size()) + name + "E";
  for (auto &[begin, variable] : program().variables) {
    if (variable.file != function.file || variable.symbol.rfind(prefix, 0) != 0) continue;
    variable.in_kernel = true;
    adopt(kernel, variable);
  }
  return kernel;
}

void adopt_written_variables(Kernel &kernel) {
  for (const auto &[begin, variable] : program().variables) {
    if (variable.in_kernel || is_poison(variable.begin, variable.bytes)) continue;
    adopt(kernel, variable);
    poison(variable.begin, variable.bytes);
  }
}

void set_dynamic_shared(size_t bytes) {
  Span &span = program().dynamic_by_size[bytes];
  if (!span.begin && bytes > 0) span = *allocate(Space::kShared, bytes, 0);
  dynamic = span;
}

void *dynamic_shared() { return dynamic.begin; }

void poison_shared(const Kernel &kernel) {
  for (const Span &variable : kernel.variables) poison(variable.begin, variable.bytes);
  poison(dynamic.begin, dynamic.bytes);
}

bool is_shared(const void *address, size_t bytes) {
  static Span latest;
  if (dynamic.holds(address, bytes) || latest.holds(address, bytes)) return true;
  auto next = program().variables.upper_bound(address);
  if (next == program().variables.begin()) return false;
  latest = (--next)->second;
  return latest.holds(address, bytes);
}

}  // namespace vlx::emulation
