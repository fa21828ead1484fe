#include "emit/template.h"

#include <stdexcept>

namespace q7 {
namespace {

struct Tag {
  char kind = 0;  ///< '#', '^', '/', or 0 for a value.
  std::string_view name;
  std::size_t begin = 0;
  std::size_t end = 0;
};

Tag tag_at(std::string_view text, std::size_t begin) {
  const std::size_t close = text.find("}}", begin);
  if (close == std::string_view::npos) throw std::logic_error("a template tag is not closed");
  Tag tag{.name = text.substr(begin + 2, close - begin - 2), .begin = begin, .end = close + 2};
  if (tag.name.find_first_of("#^/") != 0) return tag;
  tag.kind = tag.name[0];
  tag.name.remove_prefix(1);
  if ((begin == 0 || text[begin - 1] == '\n') && text.substr(tag.end).starts_with('\n')) ++tag.end;
  return tag;
}

/// The innermost of several braces opens the tag, so that C's own can stand right before it.
std::size_t find_tag(std::string_view text, std::size_t from) {
  const std::size_t braces = text.find("{{", from);
  return braces == std::string_view::npos ? braces : text.find_first_not_of('{', braces) - 2;
}

class Renderer {
 public:
  explicit Renderer(std::string_view text) : text_(text) {}

  void render(std::size_t from, std::size_t to, const TemplateData& data) {
    scopes_.push_back(&data);
    for (std::size_t at = find_tag(text_, from); at < to; at = find_tag(text_, from)) {
      const Tag tag = tag_at(text_, at);
      result_ += text_.substr(from, tag.begin - from);
      if (tag.kind == 0) result_ += look_up(&TemplateData::values, tag.name);
      from = tag.kind == 0 ? tag.end : render_section(tag);
    }
    result_ += text_.substr(from, to - from);
    scopes_.pop_back();
  }

  std::string take_result() { return std::move(result_); }

 private:
  std::size_t render_section(const Tag& open) {
    const std::size_t at = text_.find("{{/" + std::string(open.name) + "}}", open.end);
    if (at == std::string_view::npos) throw std::logic_error("a template section is not closed");
    const std::vector<TemplateData>& items = look_up(&TemplateData::sections, open.name);
    if (open.kind == '#') {
      for (const TemplateData& item : items) render(open.end, at, item);
    } else if (items.empty()) {
      render(open.end, at, {});
    }
    return tag_at(text_, at).end;
  }

  template <class Map>
  [[nodiscard]] const typename Map::mapped_type& look_up(Map TemplateData::* member,
                                                         std::string_view name) const {
    for (std::size_t depth = scopes_.size(); depth-- > 0;) {
      const Map& map = scopes_[depth]->*member;
      if (const auto found = map.find(name); found != map.end()) return found->second;
    }
    throw std::logic_error("a template needs " + std::string(name));
  }

  std::string_view text_;
  std::vector<const TemplateData*> scopes_;
  std::string result_;
};

}  // namespace

std::string render(std::string_view text, const TemplateData& data) {
  Renderer renderer(text);
  renderer.render(0, text.size(), data);
  return renderer.take_result();
}

}  // namespace q7
