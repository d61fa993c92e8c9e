// The process's one team of OpenMP threads, which helps whichever thread is inside a call.
//
// A caller that led a parallel region would wait at its barriers for every member, even one that
// has no core, and each calling thread would get threads of its own. So a host thread leads a
// single region for as long as the process lives. Callers offer work to its members, do that work
// themselves meanwhile, and wait only for the members that took it up.
#pragma once

#include <vector>

namespace dafast::detail {

class Team;
struct Member;

/// What the members that take it up run, beside the caller. It must not throw.
class Job {
 public:
  virtual void help() = 0;

 protected:
  ~Job() = default;
};

/// The members that a job has been offered to.
class Helpers {
 public:
  /// For a job that could use `wanted` helpers, of a call that may use `limit` threads.
  Helpers(Job& job, int wanted, int limit);
  /// Withdraws the offers that are still open, and waits for the members that are at work.
  ~Helpers();
  Helpers(const Helpers&) = delete;
  Helpers& operator=(const Helpers&) = delete;

  /// Offers the job to idle members, until it has enough. Other callers may release some later.
  void recruit();

 private:
  Job& job_;
  std::size_t wanted_;
  Team* team_ = nullptr;
  std::vector<Member*> members_;
};

/// Ends the team's threads, at exit.
void disband_team();

}  // namespace dafast::detail
