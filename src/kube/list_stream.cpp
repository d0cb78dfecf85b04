#include "kube/list_stream.hpp"

#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/value_stack.hpp>

namespace lifeboat::kube {
namespace {

using Text = json::string_view;
using ErrorCode = json::error_code;

// Builds each element of the top-level "items" as a document of its own, and all the rest as another.
class Splitter {
 public:
  static constexpr std::size_t max_object_size = max_object_bytes;
  static constexpr std::size_t max_array_size = -1UZ;
  static constexpr std::size_t max_key_size = max_object_bytes;
  static constexpr std::size_t max_string_size = max_object_bytes;

  explicit Splitter(std::function<void(JsonView)> take) : take_(std::move(take)) { envelope.reset(); }

  bool on_object_begin(ErrorCode& /*error*/) {
    ++depth_;
    return true;
  }
  bool on_array_begin(ErrorCode& /*error*/) {
    if (depth_ == 1 && key_ == "items") {
      in_items_ = true;
      room_.resize(usual_object_memory);
      begin_item();
    }
    ++depth_;
    return true;
  }
  bool on_object_end(std::size_t size, ErrorCode& /*error*/) {
    --depth_;
    stack().push_object(size);
    return end_value();
  }
  bool on_array_end(std::size_t size, ErrorCode& /*error*/) {
    if (--depth_ == 1 && in_items_) {
      in_items_ = false;
      size = 0;
    }
    stack().push_array(size);
    return end_value();
  }
  bool on_key_part(Text part, std::size_t size, ErrorCode& /*error*/) {
    note_key(part, size);
    stack().push_chars(part);
    return true;
  }
  bool on_key(Text part, std::size_t size, ErrorCode& /*error*/) {
    note_key(part, size);
    stack().push_key(part);
    return true;
  }
  bool on_string_part(Text part, std::size_t /*size*/, ErrorCode& /*error*/) {
    stack().push_chars(part);
    return true;
  }
  bool on_string(Text part, std::size_t /*size*/, ErrorCode& /*error*/) {
    stack().push_string(part);
    return end_value();
  }
  bool on_int64(std::int64_t number, Text /*text*/, ErrorCode& /*error*/) {
    stack().push_int64(number);
    return end_value();
  }
  bool on_uint64(std::uint64_t number, Text /*text*/, ErrorCode& /*error*/) {
    stack().push_uint64(number);
    return end_value();
  }
  bool on_double(double number, Text /*text*/, ErrorCode& /*error*/) {
    stack().push_double(number);
    return end_value();
  }
  bool on_bool(bool truth, ErrorCode& /*error*/) {
    stack().push_bool(truth);
    return end_value();
  }
  bool on_null(ErrorCode& /*error*/) {
    stack().push_null();
    return end_value();
  }
  static bool on_document_begin(ErrorCode& /*error*/) { return true; }
  static bool on_document_end(ErrorCode& /*error*/) { return true; }
  static bool on_number_part(Text /*text*/, ErrorCode& /*error*/) { return true; }
  static bool on_comment_part(Text /*text*/, ErrorCode& /*error*/) { return true; }
  static bool on_comment(Text /*text*/, ErrorCode& /*error*/) { return true; }

  json::value_stack envelope;
  std::size_t bytes_since_item = 0;

 private:
  json::value_stack& stack() { return in_items_ ? item_ : envelope; }

  // `size` is that of the whole key so far.
  void note_key(Text part, std::size_t size) {
    if (depth_ == 1) {
      key_.resize(size - part.size());
      key_.append(part);
    }
  }

  // A new arena, since one that is merely released asks for twice as much each time.
  void begin_item() {
    item_.reset();
    item_.reset(&memory_.emplace(room_.data(), room_.size()));
    bytes_since_item = 0;
  }

  bool end_value() {
    if (in_items_ && depth_ == 2) {
      take_(JsonView(item_.release()));
      begin_item();
    }
    return true;
  }

  std::function<void(JsonView)> take_;
  std::vector<unsigned char> room_;
  std::optional<json::monotonic_resource> memory_;
  json::value_stack item_;
  std::string key_;
  int depth_ = 0;
  bool in_items_ = false;
};

}  // namespace

struct ListStream::Parser : json::basic_parser<Splitter> {
  using basic_parser::basic_parser;
};

ListStream::ListStream(std::function<void(JsonView)> take) {
  json::parse_options options;
  options.max_depth = max_json_depth;
  parser_ = std::make_unique<Parser>(options, std::move(take));
}

ListStream::~ListStream() = default;

Result<> ListStream::feed(std::string_view piece) {
  constexpr std::size_t step = 64UZ << 10U;
  while (!piece.empty() && !parser_->done()) {
    const std::string_view part = piece.substr(0, step);
    parser_->handler().bytes_since_item += part.size();
    if (parser_->handler().bytes_since_item > max_object_bytes) {
      return fail("an object in the list is larger than {} bytes", max_object_bytes);
    }
    ErrorCode error;
    parser_->write_some(true, part.data(), part.size(), error);
    if (error) {
      return fail("the reply is not JSON ({})", error.message());
    }
    // If an object began in this part, it is not known where.
    parser_->handler().bytes_since_item = std::max(parser_->handler().bytes_since_item, part.size());
    piece.remove_prefix(part.size());
  }
  return {};
}

Result<json::value> ListStream::finish() {
  ErrorCode error;
  if (!parser_->done()) {
    parser_->write_some(false, "", 0, error);
  }
  if (error) {
    return fail("the reply is not JSON ({})", error.message());
  }
  return parser_->handler().envelope.release();
}

}  // namespace lifeboat::kube
