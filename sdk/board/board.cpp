#include "board/board.h"

#include <algorithm>
#include <utility>

#include "board/accelerator.h"
#include "board/cpu.h"
#include "timing/cycles.h"

namespace q7::board {
namespace {

/// The registers of `host_t` in runtime/startup.c.
constexpr std::uint32_t kHostAddress = 0x4ffff000;
enum class HostRegister {
  output,
  exit_status,
  microseconds,
  idle_until,
  heap_end,
  handler,
  interrupt_enabled,
  fingerprint_bytes,
  fingerprints,
  end
};

constexpr int kJumpsPerSlice = 20'000;
constexpr int kJumpsPerLap = 1'000;

std::optional<HostRegister> host_register(std::uint32_t address) {
  const std::uint32_t index = (address - kHostAddress) / kLanes;
  if (index >= static_cast<std::uint32_t>(HostRegister::end)) return std::nullopt;
  return static_cast<HostRegister>(index);
}

class Board final : public Peripherals {
 public:
  Board(const Image& image, const RunSettings& settings)
      : image_(image),
        settings_(settings),
        mhz_(image.device->cpu_mhz),
        time_limit_(cycles_in(settings.time_limit_seconds)),
        accelerator_(*image.device, settings.recorder),
        cpu_(image, *this) {
    accelerator_.chip().findings().locate(in_file(settings.name));
  }

  std::vector<Diagnostic> run() {
    std::optional<Diagnostic> failure = run_to_end();
    std::vector<Diagnostic> diagnostics = accelerator_.chip().findings().diagnostics();
    for (const std::optional<Diagnostic>& more :
         {departure_, failure && !knows_answer_ ? last_result_read() : std::nullopt, failure})
      if (more) diagnostics.push_back(*more);
    for (Diagnostic& diagnostic : diagnostics) diagnostic.where = in_file(settings_.name);
    return diagnostics;
  }

  std::uint32_t read(std::uint32_t address, unsigned bytes) override {
    if (host_register(address) == HostRegister::microseconds) {
      ++activity_;
      return static_cast<std::uint32_t>(cpu_.cycles() / mhz_);
    }
    use_bus(kBusReadNanoseconds);
    return accelerator_.read(address, bytes);
  }

  void write(std::uint32_t address, unsigned bytes, std::uint32_t value) override {
    ++activity_;
    if (const std::optional<HostRegister> reg = host_register(address)) {
      serve(*reg, value);
      return;
    }
    use_bus(kBusWriteNanoseconds);
    accelerator_.write(address, bytes, value, cpu_.cycles());
  }

  [[nodiscard]] bool needs_attention() const override {
    return exit_status_ || cpu_.cycles() >= next_event() ||
           (interrupt_raised() && cpu_.takes_interrupts());
  }

 private:
  [[nodiscard]] std::int64_t cycles_in(double seconds) const {
    return static_cast<std::int64_t>(seconds * 1e6) * mhz_;
  }

  [[nodiscard]] std::int64_t next_event() const {
    return std::min(time_limit_, accelerator_.end_time().value_or(time_limit_));
  }

  [[nodiscard]] bool interrupt_raised() const {
    return interrupt_enabled_ && accelerator_.chip().interrupt_pending();
  }

  void use_bus(int nanoseconds) {
    cpu_.wait_until(cpu_.cycles() + nanoseconds * mhz_ / 1000);
    catch_up();
  }

  void catch_up() {
    if (const auto end = accelerator_.end_time(); !end || cpu_.cycles() < *end) return;
    ++activity_;
    accelerator_.finish();
  }

  void serve(HostRegister reg, std::uint32_t value) {
    if (reg == HostRegister::output) settings_.print(static_cast<char>(value));
    if (reg == HostRegister::exit_status) exit_status_ = static_cast<int>(value);
    if (reg == HostRegister::idle_until) cpu_.wait_until(std::min(value * mhz_, next_event()));
    if (reg == HostRegister::heap_end) cpu_.limit_stack(value);
    if (reg == HostRegister::handler) handler_ = value;
    if (reg == HostRegister::interrupt_enabled) interrupt_enabled_ = value != 0;
    if (reg == HostRegister::fingerprint_bytes) fingerprint_bytes_ = value;
    if (reg == HostRegister::fingerprints) check_fingerprints(value - kFlashAddress);
  }

  /// They show even a change that is too small to reach the final result.
  void check_fingerprints(std::size_t offset) {
    if (offset + fingerprint_bytes_ > image_.flash.size())
      throw Fault("names fingerprints that are not in flash", "declare the table `static const`");
    std::vector<Fingerprint> known(fingerprint_bytes_ / sizeof(Fingerprint));
    std::copy_n(&image_.flash[offset], known.size() * sizeof(Fingerprint),
                reinterpret_cast<char*>(known.data()));
    knows_answer_ = true;
    if (!departure_) departure_ = first_departure(known, accelerator_.chip().fingerprints());
  }

  /// Nothing if all went well.
  std::optional<Diagnostic> run_to_end() {
    const auto place = [&] { return image_.place_of(cpu_.last_address()); };
    try {
      while (!exit_status_) step();
    } catch (const Fault& fault) {
      return Diagnostic{.message = fmt::format("{}, the firmware {}", place(), fault.message),
                        .help = fault.help};
    } catch (const FirmwareFault&) {
      return Diagnostic{.message = fmt::format("the accelerator failed with the CPU {}", place())};
    }
    if (exit_status_ == 0) return std::nullopt;
    return Diagnostic{
        .message = fmt::format("the firmware ends with status {}", exit_status_.value_or(0))};
  }

  void step() {
    catch_up();
    if (cpu_.cycles() >= time_limit_)
      throw Fault(fmt::format("reaches the time limit of {} emulated seconds",
                              settings_.time_limit_seconds),
                  "let `main` return, or raise `--time-limit`");
    check_progress();
    if (interrupt_raised() && cpu_.takes_interrupts()) enter_interrupt();
    if (advance(kJumpsPerSlice) && spins())
      idle("loops for ever",
           "nothing can end this loop: no inference is running, or its interrupt is off");
  }

  void check_progress() {
    if (std::exchange(checked_activity_, activity_) != activity_ || accelerator_.end_time())
      quiet_since_ = cpu_.cycles();
    if (cpu_.cycles() - quiet_since_ > cycles_in(settings_.quiet_limit_seconds))
      throw Fault(fmt::format("computes for {} s of emulated time without any effect",
                              settings_.quiet_limit_seconds),
                  "if this is no endless loop, give it longer with `--time-limit`");
  }

  void enter_interrupt() {
    if (handler_ == 0)
      throw Fault("gets the accelerator's interrupt, but has no handler for it",
                  "call cnn_enable(), which installs CNN_ISR");
    cpu_.enter_interrupt(handler_);
  }

  /// Returns whether the CPU only paused, with nothing else to see to.
  bool advance(int jumps, std::optional<std::uint32_t> breakpoint = std::nullopt) {
    const Cpu::Stop stop = cpu_.run(jumps, breakpoint);
    if (stop == Cpu::Stop::asleep) sleep();
    if (stop == Cpu::Stop::left_interrupt && interrupt_raised())
      throw Fault(
          "returns from its interrupt handler without acknowledging, so it is called for ever",
          "clear bit 12 of each quadrant's CTRL, as CNN_ISR does");
    return stop == Cpu::Stop::paused && !needs_attention();
  }

  /// Whether a lap of the code that is running changes nothing at all.
  bool spins() {
    const std::uint32_t start = cpu_.next_address();
    const Cpu::Registers registers = cpu_.registers();
    const std::int64_t activity = activity_;
    const auto same_after_lap = [&] {
      return advance(kJumpsPerLap, start) && activity_ == activity && cpu_.registers() == registers;
    };
    if (!same_after_lap()) return false;
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the lap may change it
    const std::string sram = cpu_.sram();
    return same_after_lap() && cpu_.sram() == sram;
  }

  void sleep() {
    if (exit_status_ || interrupt_raised()) return;
    if (!interrupt_enabled_)
      throw Fault("sleeps with no interrupt enabled",
                  "call cnn_enable(), which enables the accelerator's");
    idle("sleeps, and nothing will wake it",
         "start an inference first; one that has already ended wakes nobody");
  }

  /// Skips to the end of the inference, which alone can change anything now.
  void idle(const std::string& otherwise, const std::string& help) {
    if (!accelerator_.chip().started()) throw Fault(otherwise, help);
    if (!accelerator_.end_time()) accelerator_.finish();
    cpu_.wait_until(next_event());
  }

  /// If the firmware looked at results before it failed, they may be why.
  [[nodiscard]] std::optional<Diagnostic> last_result_read() const {
    const std::optional<Accelerator::DataRead> read = accelerator_.last_data_read();
    if (!read) return std::nullopt;
    Diagnostic note{.severity = Severity::warning,
                    .message = "the last result that the firmware read is " + read->place};
    for (int lane = 0; lane < kLanes; ++lane) {
      const Origin& origin = read->word.at(lane).origin;
      if (origin.defined() ||
          (origin.cause == Origin::Cause::idle_lane && origin.reader == Origin::kNoLayer))
        continue;
      note.message += fmt::format("; its lane {} is undefined: {}", lane, describe(origin));
      note.help = likely_cause(origin);
      break;
    }
    return note;
  }

  const Image& image_;
  const RunSettings& settings_;
  std::int64_t mhz_;
  std::int64_t time_limit_;
  Accelerator accelerator_;
  Cpu cpu_;
  std::int64_t activity_ = 0;  ///< Counts what happens outside the CPU and its SRAM.
  std::int64_t checked_activity_ = 0;
  std::int64_t quiet_since_ = 0;
  std::uint32_t handler_ = 0;
  bool interrupt_enabled_ = false;
  std::optional<int> exit_status_;
  std::uint32_t fingerprint_bytes_ = 0;
  bool knows_answer_ = false;
  std::optional<Diagnostic> departure_;
};

}  // namespace

std::vector<Diagnostic> run_firmware(const Image& image, const RunSettings& settings) {
  return Board(image, settings).run();
}

}  // namespace q7::board
