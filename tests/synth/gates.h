// Simulates tables of look-up gates, flip-flops and block RAMs behind the face of a CXXRTL design.
// Only what has a changed input is evaluated, so the long waits on a serial line cost little.
#include <fstream>
#include <vector>

namespace cxxrtl_design {

struct Gate { uint32_t table, out, in[5]; };
struct FlipFlop { uint32_t out, in; };
struct Port { uint32_t width, enable, write, reset, reads_old, reads_new, address[14], in[36], out[36]; };
struct BlockRam { Port ports[2]; uint32_t bits[18432]; };

struct p_top {
  cxxrtl::value<1> p_clk, prev_p_clk, p_rx, p_tx, p_busy;
  struct { uint32_t nets, rx, tx, busy; } pins;
  std::vector<Gate> gates;  // each after those that drive it
  std::vector<FlipFlop> flip_flops;
  std::vector<BlockRam> rams;
  std::vector<uint8_t> level;
  std::vector<std::vector<uint32_t>> gates_of, flip_flops_of;
  std::vector<uint64_t> stale;
  std::vector<uint32_t> due;
  std::vector<std::pair<uint32_t, bool>> edge;

  template <class T> static void load(std::istream &file, std::vector<T> &items) {
    uint32_t count;
    file.read(reinterpret_cast<char *>(&count), sizeof count);
    items.resize(count);
    file.read(reinterpret_cast<char *>(items.data()), count * sizeof(T));
  }

  p_top() {
    std::ifstream file(TABLES, std::ios::binary);
    std::vector<uint32_t> ones;
    file.read(reinterpret_cast<char *>(&pins), sizeof pins);
    load(file, gates), load(file, flip_flops), load(file, rams), load(file, ones);
    level.resize(pins.nets), gates_of.resize(pins.nets), flip_flops_of.resize(pins.nets);
    stale.resize(gates.size() / 64 + 1);
    for (uint32_t net : ones) level[net] = 1;
    for (uint32_t index = 0; index < gates.size(); index++) {
      stale[index / 64] |= 1ull << index % 64;
      for (uint32_t net : gates[index].in) gates_of[net].push_back(index);
    }
    for (uint32_t index = 0; index < flip_flops.size(); index++)
      flip_flops_of[flip_flops[index].in].push_back(index), due.push_back(index);
  }

  void drive(uint32_t net, bool value) {
    if (level[net] == value) return;
    level[net] = value;
    for (uint32_t index : gates_of[net]) stale[index / 64] |= 1ull << index % 64;
    due.insert(due.end(), flip_flops_of[net].begin(), flip_flops_of[net].end());
  }

  template <size_t Size> uint32_t number(const uint32_t (&nets)[Size]) const {
    uint32_t value = 0;
    for (size_t bit = 0; bit < Size; bit++) value |= level[nets[bit]] << bit;
    return value;
  }

  void eval() {
    drive(pins.rx, p_rx.get<bool>());
    for (size_t word = 0; word < stale.size(); word++)
      while (stale[word]) {
        const Gate &gate = gates[64 * word + __builtin_ctzll(stale[word])];
        stale[word] &= stale[word] - 1;
        drive(gate.out, gate.table >> number(gate.in) & 1);
      }
    p_tx.set<bool>(level[pins.tx]), p_busy.set<bool>(level[pins.busy]);
  }

  // The cells are 9-bit bytes, of which narrower ports leave out the last bit. Wider ones have byte enables.
  void clock(BlockRam &ram) {
    uint32_t first[2];
    uint64_t written[2] = {};
    for (int side : {0, 1}) {
      const Port &port = ram.ports[side];
      uint32_t address = number(port.address), cell = address & -(port.width < 9 ? port.width : port.width / 9 * 8);
      first[side] = cell / 8 * 9 + cell % 8;
      if (level[port.enable] && level[port.write])
        for (uint32_t bit = 0; bit < port.width; bit++)
          written[side] |= uint64_t(port.width <= 9 || address >> bit / 9 & 1) << bit;
    }
    for (int side : {0, 1}) {
      const Port &port = ram.ports[side];
      bool reads = level[port.enable] && (!level[port.write] || port.reads_old || port.reads_new);
      for (uint32_t bit = 0; bit < port.width && (reads || level[port.reset]); bit++) {
        uint32_t other = first[side] + bit - first[!side];
        bool collides = other < 36 && written[!side] >> other & 1;  // undefined, so make it wrong
        bool value = port.reads_new && written[side] >> bit & 1 ? level[port.in[bit]] : ram.bits[first[side] + bit];
        value = !level[port.reset] && value != collides;
        if (value != level[port.out[bit]]) edge.emplace_back(port.out[bit], value);
      }
    }
    for (int side : {0, 1})
      for (uint32_t bit = 0; written[side] >> bit; bit++)
        if (written[side] >> bit & 1) ram.bits[first[side] + bit] = level[ram.ports[side].in[bit]];
  }

  void commit() {
    for (uint32_t index : due) edge.emplace_back(flip_flops[index].out, level[flip_flops[index].in]);
    due.clear();
    for (BlockRam &ram : rams) clock(ram);
    for (auto [net, value] : edge) drive(net, value);
    edge.clear();
  }
};

}  // namespace cxxrtl_design
