#include "core/base/text.hpp"
#include "providers/job/job_draft.hpp"
#include "providers/step_objects/step_objects.hpp"
#include "store/objects.hpp"

namespace lifeboat::providers {
namespace {

StepObject decode_job(JsonView object) {
  using enum StepObjectState::Phase;
  StepObject step_object = decode_step_object(object, "Job");
  const JsonView status = object["status"];
  bool has_had_pod = false;
  for (const std::string_view count : {"active", "terminating", "succeeded", "failed"}) {
    has_had_pod = has_had_pod || status[count].integer() > 0;
  }
  const JsonView complete = store::condition_in(status["conditions"], "Complete");
  const JsonView failed = store::condition_in(status["conditions"], "Failed");
  const bool has_failed = failed["status"].text() == "True";
  if (complete["status"].text() == "True") {
    step_object.state.phase = Succeeded;
    step_object.state.ended = complete["lastTransitionTime"].time();
  } else if (status["startTime"].exists() && !has_had_pod && !status["uncountedTerminatedPods"]["failed"].exists() &&
             !status["uncountedTerminatedPods"]["succeeded"].exists() &&
             (!has_failed || failed["reason"].text() == "DeadlineExceeded")) {
    step_object.state.phase = Podless;
  } else if (has_failed) {
    step_object.state.phase = Failed;
  }
  return step_object;
}

struct JobPod {
  enum class Run : std::uint8_t { NotYet, Never, Started };

  std::string namespace_name;
  std::string name;
  std::string resource_version;
  std::string attempt;
  Run run = Run::NotYet;
};

JobPod decode_job_pod(JsonView object) {
  const JsonView status = object["status"];
  const std::string phase = status["phase"].text();
  // A pod that the kubelet has rejected has a reason of its own.
  bool has_started =
      phase == "Running" || phase == "Succeeded" ||
      (phase == "Failed" && !status["reason"].exists() && !object["metadata"]["deletionTimestamp"].exists());
  for (const std::string_view list : {"initContainerStatuses", "containerStatuses"}) {
    for (const JsonView each : status[list].items()) {
      has_started = has_started || each["state"]["running"].exists() ||
                    each["state"]["terminated"]["startedAt"].time() > Time{} || each["restartCount"].integer() > 0;
    }
  }
  JobPod pod{.attempt = object["metadata"]["labels"][attempt_label].text()};
  if (has_started || phase == "Failed" || object["metadata"]["deletionTimestamp"].exists()) {
    pod.run = has_started ? JobPod::Run::Started : JobPod::Run::Never;
  }
  return kube::with_metadata(object, std::move(pod));
}

class Jobs final : public StepObjects {
 public:
  explicit Jobs(const Services& shared) : StepObjects(shared, decode_job) {}

 private:
  [[nodiscard]] Place place_of(const Step& /*step*/) const override {
    return {.resource = {.group = "batch", .versions = {"v1"}, .name = "jobs"},
            .namespace_name = services().policy.own_pod_namespace};
  }

  Task<Draft> draft(StepRequest request) override {
    return draft_job(services().client, services().policy.own_pod_namespace, std::move(request), [this] {
      return JobSetting{.holder = services().self.name, .nodes = services().nodes.pointers()};
    });
  }

  Task<StepCheck> try_out(json::value job) override {
    return try_out_job(services().client, services().policy.own_pod_namespace, std::move(job));
  }

  void on_follow() override {
    pods_.emplace(services().client, services().log,
                  kube::Query{.what = "the pods of steps",
                              .path = kube::path_of("v1", services().policy.own_pod_namespace, "pods"),
                              .label_selector = std::string(attempt_label)},
                  decode_job_pod);
    pod_changes_ = pods_->subscribe_to_items([this](const JobPod& changed) { note(changed); });
  }

  // A Job that runs out of time deletes its pod, so what that showed has to be remembered.
  void note(const JobPod& pod) {
    constexpr std::size_t max_attempts = 4096;
    if (runs_.size() >= max_attempts) {
      runs_.clear();
      std::ranges::for_each(pods_->pointers(), [this](const JobPod* each) {
        runs_[each->attempt] = std::max(runs_[each->attempt], each->run);
      });
    }
    runs_[pod.attempt] = std::max(runs_[pod.attempt], pod.run);
    notify(nullptr);
  }

  // A Job counts a pod that never ran as active, and then as failed.
  [[nodiscard]] StepObjectState refine(const StepObject& job) const override {
    using enum StepObjectState::Phase;
    StepObjectState state = job.state;
    const JobPod::Run* run = pods_->is_current() ? find_value(runs_, job.attempt) : nullptr;
    if (run != nullptr && *run != JobPod::Run::Started && state.phase == Running) {
      state.phase = Starting;
    } else if (run != nullptr && *run == JobPod::Run::Never && state.phase == Failed) {
      state.phase = Podless;
    }
    return state;
  }

  std::optional<kube::Cache<JobPod>> pods_;
  kube::Cache<JobPod>::Subscription pod_changes_;
  std::map<std::string, JobPod::Run> runs_;  // By attempt.
};

}  // namespace

std::unique_ptr<StepObjects> make_jobs(const Services& services) { return std::make_unique<Jobs>(services); }

}  // namespace lifeboat::providers
