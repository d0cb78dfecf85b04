#include "net/http2.hpp"

#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "core/base/find.hpp"
#include "core/base/text.hpp"
#include "runtime/task_group.hpp"

namespace lifeboat::net {
namespace {

constexpr std::uint32_t max_streams = 100;
constexpr std::int32_t receive_window = 1 << 20;
// How long the server may be silent before it is pinged: when it owes us an answer, and when a watch is just quiet.
constexpr Duration silence_before_answer = 2s;
constexpr Duration silence_in_stream = 10s;
constexpr Duration ping_timeout = 5s;
// A connection that nothing uses is closed, rather than found dead when it matters.
constexpr Duration longest_idle = 30s;

std::string_view as_text(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

struct Stream {
  Stream(Loop& loop, Exchange& carried) : exchange(carried), unsent(carried.request.body), changed(loop) {}

  Exchange& exchange;
  std::string_view unsent;
  std::string received;
  std::size_t header_bytes = 0;
  std::optional<Result<>> outcome;
  Signal changed;

  void end(Result<> result) {
    if (!outcome) {
      outcome = std::move(result);
    }
    changed.notify();
  }
};

class Connection final : public Http2Connection {
 public:
  Connection(Loop& loop, std::unique_ptr<Socket> socket)
      : loop_(loop), socket_(std::move(socket)), quiet_since_(loop.now()) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    nghttp2_session* session = nullptr;
    nghttp2_session_client_new(&session, callbacks, this);
    nghttp2_session_callbacks_del(callbacks);
    session_.reset(session);
    constexpr std::array<nghttp2_settings_entry, 2> settings = {
        {{.settings_id = NGHTTP2_SETTINGS_ENABLE_PUSH, .value = 0},
         {.settings_id = NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, .value = receive_window}}};
    nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
    nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, 4 * receive_window);
    tasks_.spawn(supervise());
  }

  [[nodiscard]] bool is_open() const override {
    return !failure_ && nghttp2_session_check_request_allowed(session_.get()) != 0;
  }

  [[nodiscard]] bool has_room() const override {
    const auto allowed = nghttp2_session_get_remote_settings(session_.get(), NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
    return is_open() && streams_.size() < std::min(allowed, max_streams);
  }

  Task<Result<>> carry(Exchange& exchange) override {
    Stream stream(loop_, exchange);
    const std::int32_t id = submit(exchange);
    if (id < 0) {
      co_return fail("{}", nghttp2_strerror(id));
    }
    if (!is_owed_an_answer()) {
      quiet_since_ = loop_.now();
      activity_.notify();  // Only this brings the next check of its health forward.
    }
    streams_[id] = &stream;
    const OnExit leave([this, id] { forget(id); });
    output_.notify();
    exchange.response.connection_is_probed = true;
    for (bool has_begun = false; !stream.outcome || !stream.received.empty();) {
      if (stream.received.empty() && (has_begun || exchange.response.status == 0)) {
        co_await stream.changed.wait();
        continue;
      }
      has_begun = true;
      const std::string piece = std::exchange(stream.received, {});
      CO_RETURN_IF_ERROR(exchange.take_body(piece));
    }
    co_return *stream.outcome;
  }

 private:
  std::int32_t submit(const Exchange& exchange) {
    const Request& request = exchange.request;
    Headers headers = {{":method", request.method},
                       {":scheme", "https"},
                       {":authority", exchange.server.authority()},
                       {":path", exchange.server.path + request.target}};
    headers.insert(headers.end(), request.headers.begin(), request.headers.end());
    if (!request.body.empty()) {
      headers.emplace_back("content-length", std::to_string(request.body.size()));
    }
    std::vector<nghttp2_nv> fields;
    for (auto& [name, value] : headers) {
      fields.push_back({.name = reinterpret_cast<std::uint8_t*>(name.data()),
                        .value = reinterpret_cast<std::uint8_t*>(value.data()),
                        .namelen = name.size(),
                        .valuelen = value.size()});
    }
    const nghttp2_data_provider body{.read_callback = on_body_wanted};
    return nghttp2_submit_request(session_.get(), nullptr, fields.data(), fields.size(),
                                  request.body.empty() ? nullptr : &body, nullptr);
  }

  void forget(std::int32_t id) {
    const auto entry = streams_.extract(id);
    if (const auto& outcome = entry.mapped()->outcome; !outcome || !*outcome) {
      nghttp2_submit_rst_stream(session_.get(), NGHTTP2_FLAG_NONE, id, NGHTTP2_CANCEL);
      output_.notify();
    }
  }

  [[nodiscard]] bool is_owed_an_answer() const {
    return std::ranges::any_of(streams_, [](const auto& entry) { return !entry.second->exchange.answered; });
  }

  void close(Error why) {
    failure_ = failure_.value_or(std::move(why));
    for (const auto& [id, stream] : streams_) {
      stream->end(std::unexpected(*failure_));
    }
    activity_.notify();
  }

  Task<> supervise() {
    const OnExit hang_up([this] { socket_.reset(); });
    TaskGroup pumps(loop_);
    pumps.spawn(read_frames());
    pumps.spawn(write_frames());
    while (!failure_) {
      if (const auto next = check_health()) {
        co_await activity_.wait_until(next);
      }
    }
  }

  // Returns when to check again, unless the connection is now closed.
  std::optional<Instant> check_health() {
    const Instant now = loop_.now();
    if (pinged_) {
      if (now < *pinged_ + ping_timeout) {
        return *pinged_ + ping_timeout;
      }
      close({"the server has gone silent"});
      return std::nullopt;
    }
    const Duration timeout = is_owed_an_answer() ? silence_before_answer : silence_in_stream;
    if (const Instant due = quiet_since_ + (streams_.empty() ? longest_idle : timeout); now < due) {
      return due;
    }
    if (streams_.empty()) {
      close({"the connection was idle"});
      return std::nullopt;
    }
    nghttp2_submit_ping(session_.get(), NGHTTP2_FLAG_NONE, nullptr);
    output_.notify();
    pinged_ = now;
    return now + ping_timeout;
  }

  Task<> read_frames() {
    // The server sends a record for each frame. If all who wait had their turn after each, a busy process would read
    // more slowly than the server writes, and time out on replies that had long arrived.
    constexpr std::size_t bytes_in_a_turn = 256UZ << 10U;
    std::size_t taken = 0;
    for (std::string bytes;; bytes.clear()) {
      const auto count = co_await socket_->read(bytes);
      if (!count || *count == 0) {
        co_return close(count ? Error{"the connection was closed"} : count.error());
      }
      quiet_since_ = loop_.now();
      pinged_.reset();
      const auto used =
          nghttp2_session_mem_recv(session_.get(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
      if (used < 0) {
        co_return close({fmt::format("not valid HTTP/2 ({})", nghttp2_strerror(static_cast<int>(used)))});
      }
      output_.notify();
      if (taken += * count; taken >= bytes_in_a_turn) {
        taken = 0;
        co_await loop_.yield();  // Each stream takes its data before more is read, which bounds what they hold.
      }
    }
  }

  Task<> write_frames() {
    constexpr std::size_t batch_bytes = 64UZ << 10U;
    for (;;) {
      std::string bytes;
      for (ssize_t count = 1; count > 0 && bytes.size() < batch_bytes;) {
        const std::uint8_t* data = nullptr;
        count = nghttp2_session_mem_send(session_.get(), &data);
        if (count < 0) {
          co_return close({nghttp2_strerror(static_cast<int>(count))});
        }
        bytes += as_text(data, static_cast<std::size_t>(count));
      }
      if (!bytes.empty()) {
        if (const auto written = co_await socket_->write(bytes); !written) {
          co_return close(written.error());
        }
      } else if (nghttp2_session_want_read(session_.get()) == 0) {
        co_return close({"the connection was closed"});
      } else {
        co_await output_.wait();
      }
    }
  }

  static Stream* find(void* connection, std::int32_t id) {
    const auto& streams = static_cast<Connection*>(connection)->streams_;
    return value_at(streams, id);
  }

  static int on_header(nghttp2_session* /*session*/, const nghttp2_frame* frame, const std::uint8_t* name,
                       std::size_t name_size, const std::uint8_t* value, std::size_t value_size, std::uint8_t /*flags*/,
                       void* self) {
    Stream* stream = find(self, frame->hd.stream_id);
    if (stream == nullptr) {
      return 0;
    }
    Response& response = stream->exchange.response;
    stream->exchange.answered = true;
    stream->header_bytes += name_size + value_size;
    if (stream->header_bytes > max_header_bytes) {
      stream->end(fail("the headers are larger than {} bytes", max_header_bytes));
    } else if (as_text(name, name_size) == ":status") {
      response.status = static_cast<int>(parse_integer(as_text(value, value_size)).value_or(0));
    } else {
      response.headers.emplace_back(as_text(name, name_size), as_text(value, value_size));
    }
    return 0;
  }

  static int on_data(nghttp2_session* /*session*/, std::uint8_t /*flags*/, std::int32_t id, const std::uint8_t* data,
                     std::size_t size, void* self) {
    if (Stream* stream = find(self, id)) {
      stream->received += as_text(data, size);
      stream->changed.notify();
    }
    return 0;
  }

  static int on_frame(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* self) {
    const bool of_reply = frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA;
    Stream* stream = find(self, frame->hd.stream_id);
    if (stream != nullptr && of_reply && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0) {
      stream->end({});
    } else if (stream != nullptr && frame->hd.type == NGHTTP2_HEADERS && stream->exchange.request.on_body) {
      stream->changed.notify();
    }
    return 0;
  }

  static int on_close(nghttp2_session* /*session*/, std::int32_t id, std::uint32_t code, void* self) {
    if (Stream* stream = find(self, id)) {
      // nghttp2 gives this code also to the streams that a GOAWAY has left out.
      stream->exchange.was_declined = code == NGHTTP2_REFUSED_STREAM;
      stream->end(fail("the server reset the stream ({})", nghttp2_http2_strerror(code)));
    }
    return 0;
  }

  static ssize_t on_body_wanted(nghttp2_session* /*session*/, std::int32_t id, std::uint8_t* buffer, std::size_t room,
                                std::uint32_t* flags, nghttp2_data_source* /*source*/, void* self) {
    Stream* stream = find(self, id);
    if (stream == nullptr) {
      return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    const std::size_t count = std::min(room, stream->unsent.size());
    std::memcpy(buffer, stream->unsent.data(), count);
    stream->unsent.remove_prefix(count);
    if (stream->unsent.empty()) {
      *flags |= NGHTTP2_DATA_FLAG_EOF;
    }
    return static_cast<ssize_t>(count);
  }

  Loop& loop_;
  std::unique_ptr<Socket> socket_;
  std::unique_ptr<nghttp2_session, decltype(&nghttp2_session_del)> session_{nullptr, nghttp2_session_del};
  std::map<std::int32_t, Stream*> streams_;
  std::optional<Error> failure_;
  Instant quiet_since_;
  std::optional<Instant> pinged_;
  Signal output_{loop_};
  Signal activity_{loop_};
  TaskGroup tasks_{loop_};
};

}  // namespace

std::shared_ptr<Http2Connection> Http2Connection::start(Loop& loop, std::unique_ptr<Socket> socket) {
  return std::make_shared<Connection>(loop, std::move(socket));
}

}  // namespace lifeboat::net
