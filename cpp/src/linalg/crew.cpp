#include "linalg/crew.hpp"

#include "runtime/parallel.hpp"

namespace dafast::detail {

Crew::Crew(Index most, double work)
    : work_(work), offers_(std::max<Index>(1, std::min<Index>(most, threads_for(work)))) {}

void Crew::run(const std::function<void()>& lead) {
  std::atomic<Index> arrivals{0};
  parallel_for(size(), work_, [&](Index) {
    const Index member = arrivals++;
    if (member > 0) {
      stand_by(member);
      return;
    }
    try {
      lead();
    } catch (...) {
      dismiss();
      throw;
    }
    dismiss();
  });
}

void Crew::dismiss() {
  dismissed_ = true;
  offered_.notify();
}

void Crew::offer_and_wait(Index parts) {
  unfinished_.store(parts, std::memory_order_relaxed);
  for (Index part = parts - 1; part >= 0; --part)
    offers_[part].open.store(true, std::memory_order_release);
  offered_.notify();  // A member that falls asleep just now misses this step, and no more.
  take_parts(0);
  finished_.wait_until([&] { return unfinished_ == 0; });
}

void Crew::take_parts(Index member) {
  for (Index i = 0; i < size(); ++i) {
    const Index part = (member + i) % size();
    std::atomic<bool>& open = offers_[part].open;
    // The leader cannot move on from a step with a part taken, so the task is then safe to read.
    const bool taken = open && open.exchange(false);
    if (!taken) continue;
    call_(task_, part);
    if (--unfinished_ == 0) finished_.notify();
  }
}

void Crew::stand_by(Index member) {
  while (!dismissed_) {
    offered_.wait_until([&] { return offers_[member].open || dismissed_; });
    take_parts(member);
    // Only the calling thread hears Ctrl-C, and it need not be the leader.
    checkpoint();
  }
}

}  // namespace dafast::detail
