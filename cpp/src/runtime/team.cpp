#include "runtime/team.hpp"

#ifdef _OPENMP
#include <omp.h>

#include <algorithm>
#include <future>
#include <memory>
#include <thread>

#include "runtime/signal.hpp"
#include "runtime/system.hpp"
#include "runtime/thread_count.hpp"

namespace dafast::detail {

/// Each has its own cache lines, since it polls them.
struct alignas(64) Member {
  enum class State { idle, offered, working };

  std::atomic<bool> is_reserved{false};  ///< By one caller, from its offer until its job ends.
  std::atomic<State> state{State::idle};
  Job* job = nullptr;
  Signal signal;

  /// Whether this thread was the one to close the offer, by changing its state to `next`.
  bool close_offer(State next) {
    State open = State::offered;
    return state.compare_exchange_strong(open, next);
  }
};

class Team {
 public:
  /// `size` counts a caller, whose place in the region the host takes.
  Team(int size, Team* smaller) : members(size - 1), replaced(smaller) {}

  int size() const { return static_cast<int>(members.size()) + 1; }

  /// Returns false if the system would not start so many threads.
  bool start() {
    std::future<bool> started = started_.get_future();
    ended_ = ending_.get_future();
    host_ = std::thread([this] { host(); });
    if (started.get()) return true;
    host_.join();
    return false;
  }

  /// Each member leaves once it is idle.
  void dismiss() {
    is_dismissed_ = true;
    for (Member& member : members) member.signal.notify();
    dismissal_.notify();
  }

  void join(std::chrono::steady_clock::time_point deadline) {
    if (ended_.wait_until(deadline) == std::future_status::ready) host_.join();
  }

  std::vector<Member> members;
  Team* const replaced;  ///< Callers may still hold it, so a team that started is never freed.

 private:
  void host() {
    // OpenMP ends the process if it cannot start a thread, so try with threads that can fail
    // safely.
    if (!os::can_start_threads(members.size())) {
      started_.set_value(false);
      return;
    }
#pragma omp parallel num_threads(size())
    {
      const int number = omp_get_thread_num();
      if (number == 0) {
        started_.set_value(true);
        dismissal_.wait_until([this] { return is_dismissed_.load(); });
      } else {
        serve(members[number - 1]);
      }
    }
    ending_.set_value();
  }

  void serve(Member& self) {
    while (!is_dismissed_) {
      self.signal.wait_until([&] { return self.state == Member::State::offered || is_dismissed_; });
      if (!self.close_offer(Member::State::working)) continue;
      self.job->help();
      self.state = Member::State::idle;
      self.signal.notify();
    }
  }

  std::thread host_;
  std::promise<bool> started_;
  std::promise<void> ending_;
  std::future<void> ended_;
  std::atomic<bool> is_dismissed_{false};
  Signal dismissal_;
};

namespace {

std::atomic<Team*> current_team{nullptr};
/// Held while a team is started, and for good from exit on. Nobody waits for it in a call.
std::atomic<bool> is_changing{false};
/// The threads that are inside a parallel loop of their own.
std::atomic<int> callers{0};

/// The team, replaced first if it is smaller than `size`. Null if there is none yet.
Team* team_of_at_least(int size) {
  Team* team = current_team;
  if ((team && team->size() >= size) || is_changing.exchange(true)) return team;
  team = current_team;
  try {
    auto larger = std::make_unique<Team>(size, team);
    if ((!team || team->size() < size) && larger->start()) {
      if (team) team->dismiss();
      current_team = larger.release();
    }
  } catch (const std::exception&) {
    // There was no room even for the host.
  }
  is_changing = false;
  return current_team;
}

}  // namespace

Helpers::Helpers(Job& job, int wanted, int limit) : job_(job), wanted_(wanted) {
  members_.reserve(wanted_);
  // Several callers may each use their limit, as long as there are processors for that.
  const bool is_alone = ++callers == 1;
  team_ = team_of_at_least(is_alone ? limit : std::max(limit, usable_processors()));
}

void Helpers::recruit() {
  if (!team_) return;
  // Each further caller keeps a core busy, so one more member rests.
  const int available = team_->size() - callers;
  for (int i = 0; i < available && members_.size() < wanted_; ++i) {
    Member& member = team_->members[i];
    if (member.is_reserved || member.is_reserved.exchange(true)) continue;
    members_.push_back(&member);
    member.job = &job_;
    member.state = Member::State::offered;
    member.signal.notify();
  }
}

Helpers::~Helpers() {
  for (Member* member : members_) member->close_offer(Member::State::idle);
  for (Member* member : members_) {
    member->signal.wait_until([&] { return member->state == Member::State::idle; });
    member->is_reserved = false;
  }
  --callers;
}

/// The wait has a limit, because a member may have minutes of work. Such a one is most unlikely to
/// finish in the moment between OpenMP's shutdown and the process's end.
void disband_team() {
  constexpr std::chrono::seconds kLongestWait{1};
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  while (is_changing.exchange(true)) {
    if (std::chrono::steady_clock::now() > deadline) return;
    std::this_thread::yield();
  }
  for (Team* team = current_team; team; team = team->replaced) {
    team->dismiss();
    team->join(deadline);
  }
}

}  // namespace dafast::detail

#else

namespace dafast::detail {

Helpers::Helpers(Job& job, int wanted, int) : job_(job), wanted_(wanted) {}
Helpers::~Helpers() = default;
void Helpers::recruit() {}
void disband_team() {}

}  // namespace dafast::detail

#endif
