#include "engine/nn/graph/trace.h"

#include "engine/base/text.h"
#include "engine/nn/graph/axis_rules.h"
#include "engine/nn/graph/decompositions.h"
#include "engine/nn/graph/numbers.h"
#include "engine/nn/graph/views.h"

namespace noisefloor::graph {
namespace {

constexpr int max_view_depth = 1000;

/// What a name in the program holds. A change in place gives it, and each tensor that shares its
/// memory, a new value.
struct Variable {
  IValue value;
  bool follows_batch_size = false;  ///< For a number.
  std::string key;                  ///< For a weight or a buffer: its name in the module.

  std::shared_ptr<Variable> base;  ///< What it is a view of, through `view`.
  std::optional<Call> view;
  int depth = 0;
  int changes = 0;  ///< How many changes of its memory `value` has seen.

  Variable& root() { return base ? base->root() : *this; }
};

void check_may_change(const std::string& key, const Origin& origin) {
  // BatchNorm's counter has no effect on a result, and its statistics are never updated here.
  if (key.empty() || key.ends_with("num_batches_tracked")) return;
  origin.refuse(fmt::format(
      "changes the model's own {}, which could carry one example to another, or into the model "
      "without noise",
      in_quotes(key)));
}

/// ATen's own checks overflow on the sizes that a damaged archive may give a window.
void check_window(const Call& call, const Origin& origin) {
  if (call["stride"].isNone() || call.name().ends_with("strided")) return;
  for (const char* key :
       {"kernel_size", "stride", "padding", "dilation", "output_padding", "groups"}) {
    if (call[key].isString()) continue;
    for (const std::int64_t size : call.integers(key)) {
      if (size < 0 || size > 1 << 20) origin.refuse(fmt::format("has a {} of {}", key, size));
    }
  }
}

/// The operator that returns what `op` writes into its first argument.
std::optional<c10::OperatorHandle> functional_form(const c10::OperatorHandle& op) {
  const c10::FunctionSchema& schema = op.schema();
  std::string name = schema.name().substr(schema.name().rfind(':') + 1);
  if (!name.ends_with('_')) return {};
  name = name.starts_with("__i") ? "__" + name.substr(3) : name.substr(0, name.size() - 1);
  const auto same_type = [](const c10::Argument& a, const c10::Argument& b) {
    return *a.type() == *b.type();
  };
  for (const std::string& ending :
       {"." + schema.overload_name(), std::string(".Tensor_Scalar"), std::string(".Tensor_Tensor"),
        std::string(".p"), std::string("_functional"), std::string()}) {
    const auto found = find_operator(name + ending);
    if (found && std::ranges::equal(found->schema().arguments(), schema.arguments(), same_type))
      return found;
  }
  return {};
}

class Interpreter {
 public:
  Interpreter(const Program& program, const Tensors& samples, const std::string& batch_norm)
      : program_(program), is_dynamic_(program.graph.at("batch").is_null()) {
    tracer_.batch_norm = batch_norm;
    for (std::size_t i = 0; i < samples.size(); ++i)
      bind(program.graph.at("inputs").at(i).at("name"), {tracer_.input(samples[i])});
    std::map<const c10::TensorImpl*, Tensor> parameters;
    for (const Json& entry : program.graph.at("tensors")) {
      const std::string key = entry.at("key");
      if (!program.state.contains(key) && !program.constants.contains(key))
        refuse("it lacks its tensor {}", in_quotes(key));
      Tensor tensor = (program.state.contains(key) ? program.state : program.constants).at(key);
      if (entry.at("trains") == true && tensor.numel() > 0) {
        Tensor& parameter = parameters[tensor.unsafeGetTensorImpl()];
        if (!parameter.defined()) parameter = tracer_.parameter({names_of(tensor), tensor});
        tensor = parameter;
      }
      bind(entry.at("value"), {.value = tensor, .key = key});
    }
  }

  Trace run() {
    const Json& nodes = program_.graph.at("nodes");
    const std::string output = program_.graph.at("output");
    for (const Json& node : nodes)
      for_each_name(node.at("arguments"), [&](const auto& name) { ++uses_[name]; });
    ++uses_[output];
    for (const Json& node : nodes) {
      tracer_.origin = {node.value("module", ""), node.value("class", ""), node.at("operator")};
      try {
        run_node(node);
      } catch (const c10::Error& error) {
        const std::string_view text = error.what_without_backtrace();
        tracer_.origin.refuse("fails on records of this shape: " +
                              printable(cut_to(text.substr(0, text.find('\n')), 200)));
      }
      for_each_name(node["arguments"], [&](const std::string& name) {
        if (--uses_[name] == 0) variables_.erase(name);
      });
    }
    // A graph that was made functional lists the buffers that it changes.
    for (const std::string key : program_.graph.at("changes")) {
      if (!key.ends_with("running_mean") && !key.ends_with("running_var"))
        check_may_change(key, {.op = "aten.copy_"});
    }
    const Tensor result = current(*variable(output)).toTensor();
    tracer_.graph.output = tracer_.id_of(result);
    return {std::move(tracer_.graph), result, tracer_.group_norms};
  }

 private:
  static void for_each_name(const Json& arguments,
                            const std::function<void(const std::string&)>& visit) {
    for (const Json& argument : arguments) {
      if (argument.is_array()) for_each_name(argument, visit);
      if (argument.contains("value")) visit(argument["value"]);
    }
  }

  std::vector<std::string> names_of(const Tensor& tensor) const {
    std::vector<std::string> names;
    for (const auto& [name, other] : program_.state) {
      if (other.is_same(tensor)) names.push_back(name);
    }
    if (names.empty()) refuse("a parameter that trains is not in its state_dict");
    return names;
  }

  void bind(const Json& name, Variable made) {
    if (name.is_string()) variables_[name] = std::make_shared<Variable>(std::move(made));
  }

  std::shared_ptr<Variable> variable(const std::string& name) const {
    const auto found = variables_.find(name);
    if (found == variables_.end())
      tracer_.origin.refuse(
          fmt::format("reads {}, which has no value for one example", in_quotes(name)));
    return found->second;
  }

  const IValue& current(Variable& one) {
    if (one.view && one.changes != one.root().changes) {
      one.value = tracer_.record(one.view->with({current(*one.base).toTensor()})).at(0);
      one.changes = one.root().changes;
    }
    return one.value;
  }

  void change(Variable& one, const Tensor& value) {
    if (one.view) {
      const Tensor whole = written_back(tracer_, *one.view, current(*one.base).toTensor(), value);
      if (!whole.defined())
        tracer_.origin.refuse(
            "writes through a view that cannot be followed back, such as a diagonal; use "
            "torch.where or masked_fill");
      change(*one.base, whole);
    } else {
      check_may_change(one.key, tracer_.origin);
    }
    one.value = value;
    one.changes = one.base ? one.base->changes : one.changes + 1;
  }

  /// `type` is what the operator takes there.
  IValue argument(const Json& given, const c10::TypePtr& type) {
    if (given.is_null()) return {};
    if (const auto optional = type->cast<c10::OptionalType>())
      return argument(given, optional->getElementType());
    if (const auto list = type->cast<c10::ListType>()) {
      c10::impl::GenericList items(list->getElementType());
      for (const Json& item : given.is_array() ? given : Json::array({given})) {
        items.push_back(argument(item, list->getElementType()));
        const IValue& last = items.get(items.size() - 1);
        if (last.isNone() && list->getElementType()->kind() != c10::OptionalType::Kind)
          tracer_.origin.refuse("has a damaged argument");
      }
      return items;
    }
    IValue value;
    if (given.contains("value")) value = current(*variable(given["value"]));
    if (given.contains("type")) value = type_named(given["type"]);
    if (given.contains("float"))
      value = parse_number(given["float"].get<std::string>()).value_or(NAN);
    if (given.is_boolean()) value = given.get<bool>();
    if (given.is_number_integer()) value = given.get<std::int64_t>();
    if (given.is_number_float()) value = given.get<double>();
    if (given.is_string()) value = given.get<std::string>();
    if (type->kind() == c10::FloatType::Kind && value.isInt())
      return static_cast<double>(value.toInt());
    if (type->kind() == c10::TensorType::Kind && value.isScalar()) return value;
    if (!value.isNone() && !value.type()->isSubtypeOf(*type) &&
        !(value.isBool() && type->kind() == c10::NumberType::Kind))
      tracer_.origin.refuse("has an argument of the wrong type");
    return value;
  }

  Call call_of(const c10::OperatorHandle& op, const Json& given) {
    std::vector<IValue> arguments;
    for (const c10::Argument& declared : op.schema().arguments()) {
      const bool is_given = given.contains(declared.name()) && !given[declared.name()].is_null();
      arguments.push_back(is_given ? argument(given[declared.name()], declared.type())
                                   : declared.default_value().value_or(IValue()));
    }
    return make_call(op, std::move(arguments));
  }

  bool follows_batch_size(const Json& arguments) const {
    bool follows = false;
    for_each_name(arguments, [&](const auto& name) {
      follows = follows || variable(name)->follows_batch_size;
    });
    return follows;
  }

  /// Whether the axis grows with the batch. The samples' batch is a prime that few sizes share, and
  /// only an input's axes are certain.
  bool is_batch_axis(const Tensor& x, std::int64_t axis) {
    if (!is_dynamic_) return false;
    const Graph& graph = tracer_.graph;
    if (graph.values[tracer_.id_of(x)].input) return axis == 0;
    return x.size(axis) == graph.values[graph.inputs.at(0)].shape[0];
  }

  /// Returns false if the node is not about sizes.
  bool run_on_sizes(const Json& node) {
    const std::string& op = tracer_.origin.op;
    const Json& given = node.at("arguments");
    if (op == "aten.sym_size.int") {
      const Tensor x = argument(given.at("self"), c10::TensorType::get()).toTensor();
      const std::int64_t axis = wrapped(given.at("dim"), x.dim());
      bind(node.at("results").at(0), {x.size(axis), is_batch_axis(x, axis)});
    } else if (op == "aten.sym_numel.default") {
      const Tensor x = argument(given.at("self"), c10::TensorType::get()).toTensor();
      bind(node.at("results").at(0), {x.numel(), is_dynamic_ && !tracer_.is_constant(x)});
    } else if (op.starts_with("_operator.") || op.starts_with("torch.") ||
               op.starts_with("math.")) {
      std::vector<IValue> numbers;
      for (const Json& one : given) numbers.push_back(argument(one, c10::AnyType::get()));
      const IValue result = arithmetic(op, numbers);
      if (result.isNone()) return false;
      bind(node.at("results").at(0), {result, follows_batch_size(given)});
    } else {
      return op.starts_with("aten.sym_constrain_range");
    }
    return true;
  }

  Variable view_of(const std::shared_ptr<Variable>& base, const Call& view,
                   const Tensor& value) const {
    if (base->depth >= max_view_depth)
      tracer_.origin.refuse("is one of over 1,000 views of each other");
    return {value, false, "", base, view, base->depth + 1, base->root().changes};
  }

  /// Under torch.no_grad(), no gradient passes through a result.
  void detach(const Json& name) {
    if (!name.is_string()) return;
    const std::shared_ptr<Variable> base = variable(name);
    bind_views(as_views(make_call("detach", {base->value})), base, Json::array({name}));
  }

  void bind_views(const std::vector<View>& views, const std::shared_ptr<Variable>& base,
                  const Json& names) {
    const Tensor x = base->value.toTensor();
    for (std::size_t i = 0; i < std::min(views.size(), names.size()); ++i) {
      const auto& [call, sample, is_alias] = views[i];
      if (sample.numel() > max_tensor_values)
        tracer_.origin.refuse("makes a tensor of over 2^31 values");
      const Tensor made = tracer_.is_constant(x) ? sample : tracer_.record_as(call, sample);
      bind(names[i],
           is_alias || sample.is_alias_of(x) ? view_of(base, call, made) : Variable{made});
    }
  }

  void run_node(const Json& node) {
    const std::string& name = tracer_.origin.op;
    const Json& given = node.at("arguments");
    const Json& results = node.at("results");
    if (name == "name") {
      if (given.at("self").contains("value"))
        variables_[results.at(0)] = variable(given["self"]["value"]);
      return;
    }
    if (run_on_sizes(node)) return;
    const auto op = name.starts_with("aten.") ? find_operator(name.substr(5)) : std::nullopt;
    const bool is_in_place = op && op->schema().is_mutable() && op->schema().name().ends_with('_');
    const auto functional = is_in_place ? functional_form(*op) : op;
    if (!functional) refuse_unknown(tracer_.origin);
    const Call call{*functional, call_of(*op, given).arguments};
    const auto first = [&] {
      return variable(given.at(op->schema().arguments().at(0).name()).at("value"));
    };

    check_window(call, tracer_.origin);
    const bool stops_gradient = node.value("no_grad", false);
    if (const std::vector<View> views = as_views(call); !views.empty()) {
      bind_views(views, first(), results);
      for (std::size_t i = 0; stops_gradient && i < std::min(views.size(), results.size()); ++i)
        detach(results[i]);
      return;
    }
    const bool takes_sizes = is_factory(call) || call.name().starts_with("rand") ||
                             call.name().starts_with("repeat") ||
                             call.name() == "native_group_norm";
    if (follows_batch_size(
            takes_sizes ? Json::array({given.value("fill_value", Json()), given.value("s", Json())})
                        : given))
      tracer_.origin.refuse(
          "computes with the number of examples in the batch, so each example's result depends on "
          "the others");
    tracer_.needs_last_result =
        !results.empty() && results.back().is_string() && uses_.contains(results.back());
    const Tensors made = trace_call(tracer_, call);
    if (is_in_place) {
      const Tensor changed = tracer_.cast(made.at(0), call.self().scalar_type());
      change(*first(), stops_gradient ? with_values_of(tracer_, call.self(), changed) : changed);
      if (!results.empty() && results[0].is_string()) variables_[results[0]] = first();
      return;
    }
    const auto& returns = call.op.schema().returns();
    const bool is_view = made.size() == 1 && returns.at(0).alias_info() != nullptr &&
                         call.operands().size() == 1 && !made[0].is_same(call.self()) &&
                         made[0].is_alias_of(call.self());
    for (std::size_t i = 0; i < std::min(made.size(), results.size()); ++i) {
      bind(results[i], is_view ? view_of(first(), call, made[i]) : Variable{made[i]});
      if (stops_gradient) detach(results[i]);
    }
  }

  const Program& program_;
  bool is_dynamic_;
  Tracer tracer_;
  std::map<std::string, std::shared_ptr<Variable>> variables_;
  std::map<std::string, std::int64_t> uses_;  ///< How many operators have yet to read each name.
};

}  // namespace

Trace trace(const Program& program, const Tensors& samples, const std::string& batch_norm) {
  return Interpreter(program, samples, batch_norm).run();
}

}  // namespace noisefloor::graph
