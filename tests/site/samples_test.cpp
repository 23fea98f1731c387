// Every version must understand the messages and records of every earlier one. tests/samples has a
// folder for each format. With SHEAF_NEW_SAMPLES=FILE, this writes the present one's.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <functional>

#include "exec/errand.h"
#include "exec/keeper/gang.h"
#include "exec/keeper/journal.h"
#include "exec/spool.h"
#include "formats/config.h"
#include "model/backup.h"
#include "model/batch.h"
#include "model/link.h"
#include "model/peer_link.h"
#include "model/records.h"
#include "model/tree.h"
#include "model/workflow.h"
#include "net/membership.h"
#include "site/filled.h"
#include "store/registry.h"

namespace sheaf {
namespace {

namespace json = boost::json;

class Formats {
 public:
  std::map<std::string, std::function<json::value(const json::value&)>> rewriters;
  json::array samples;
  Vocabulary words;

  Formats() {
    add<link::ToSite>("agent to site");
    add<link::ToAgent>("site to agent");
    add<peer::Message>("site to peer");
    add<keeper::Command>("agent to keeper");
    add<keeper::Status>("keeper to agent");
    add<keeper::Setup>("keeper's setup");
    add<keeper::Record>("keeper's journal");
    add<keeper::Errand>("keeper to porter");
    add<keeper::PorterReport>("porter to keeper");
    add<keeper::tie::Word>("keeper to keeper");
    add<spool::Order>("spool order");
    add<spool::Steering>("spool steering");
    add<spool::Report>("spool report");
    add<Tree>("manifest");
    add<Submission>("submission");
    add<Batch>("batch");
    add<Application>("application to join");
    add<Grant>("grant");
    add<net::Membership>("membership");
    add<UpOptions>("options");
    add<BackupLabel>("backup");
    add<JobRecord>("job");
    add<AttemptRecord>("attempt");
    add<NodeRecord>("node");
    add<PeerRecord>("peer");
    add<VisitRecord>("visit");
    add<ReservationRecord>("reservation");
    add<SlotRecord>("slot");
    add<AllocationRecord>("allocation");
    add<SubscriptionRecord>("subscription");
    add<Labels>("labels");
    add<store::InvitationRecord>("invitation");
    add<store::MemberRecord>("member");
    add<store::UserRecord>("user");
  }

 private:
  template <class T>
  void add(const std::string& name) {
    rewriters[name] = [](const json::value& old) {
      T value{};
      std::size_t room = codec::room_for("");
      codec::decode(old, value, room);
      json::value again;
      codec::encode(value, again);
      return again;
    };
    const auto note = [&](T value) {
      fill(value, words);
      json::value encoded;
      codec::encode(value, encoded);
      samples.push_back(json::object{{"format", name}, {"value", encoded}});
    };
    if constexpr (codec::kIs<T, std::variant>) {
      boost::mp11::mp_for_each<T>(note);
    } else {
      note({});
    }
  }
};

// Later versions may add members.
void expect_kept(const json::value& old, const json::value& now, const std::string& path) {
  if (old.is_object() && now.is_object()) {
    for (const auto& [key, value] : old.get_object()) {
      const json::value* kept = now.get_object().if_contains(key);
      expect_kept(value, kept != nullptr ? *kept : "(dropped)", path + "." + std::string(key));
    }
  } else if (old.is_array() && now.is_array() && old.get_array().size() == now.get_array().size()) {
    for (std::size_t at = 0; at < old.get_array().size(); ++at)
      expect_kept(old.at(at), now.at(at), path);
  } else {
    EXPECT_EQ(json::serialize(old), json::serialize(json::parse(json::serialize(now)))) << path;
  }
}

std::string kind_of(const json::value& sample) {
  const json::value* type = sample.at("value").as_object().if_contains("type");
  return json::serialize(sample.at("format")) + (type != nullptr ? json::serialize(*type) : "");
}

TEST(Samples, EveryMemberOfEveryEarlierMessageAndRecordIsStillUnderstood) {
  Formats formats;
  if (const char* path = std::getenv("SHEAF_NEW_SAMPLES")) {
    std::ofstream file(path);
    for (const json::value& sample : formats.samples) file << sample << '\n';
    for (const auto& [type, names] : formats.words)
      file << json::object{{"enumeration", type},
                           {"names", json::array(names.begin(), names.end())}}
           << '\n';
  }
  std::set<std::string> kinds;
  for (const auto& folder : std::filesystem::directory_iterator(SHEAF_SAMPLES)) {
    std::ifstream file(folder.path() / "messages.jsonl");
    for (std::string line; std::getline(file, line);) {
      const json::value sample = json::parse(line);
      if (const json::value* type = sample.as_object().if_contains("enumeration")) {
        for (const json::value& name : sample.at("names").as_array())
          EXPECT_TRUE(formats.words[type->as_string().c_str()].contains(name.as_string().c_str()))
              << *type << name;
        continue;
      }
      const std::string format = sample.at("format").as_string().c_str();
      kinds.insert(kind_of(sample));
      try {
        expect_kept(sample.at("value"), formats.rewriters.at(format)(sample.at("value")), format);
      } catch (const codec::Mismatch& mismatch) {
        ADD_FAILURE() << format << mismatch.path << ": " << mismatch.problem;
      }
    }
  }
  for (const json::value& sample : formats.samples)
    EXPECT_TRUE(kinds.contains(kind_of(sample))) << kind_of(sample) << " has no sample";
}

}  // namespace
}  // namespace sheaf
