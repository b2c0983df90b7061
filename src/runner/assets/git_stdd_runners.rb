# frozen_string_literal: true

# What is put in front of each runner's own methods, as soon as its classes are defined.
module GitStdd
  # Where a test is written. Its line is 0 if that is not in the file of its class.
  def self.method_test(owner, name, title = name)
    method = owner.instance_method(name)
    file, line = method.source_location
    unless method.owner == owner
      line = 0
      file = class_file(owner) || file
    end
    { file: File.expand_path(file.to_s), line: line.to_i, names: [owner.name.to_s, title.to_s] }
  end

  def self.class_file(owner)
    Object.const_source_location(owner.name.to_s)&.first
  rescue NameError
    nil
  end

  def self.runs?(test)
    wanted?(test[:file], test[:line]) && !broken?(test[:file])
  end

  def self.status(problem, skipped)
    return 'failed' if problem

    skipped ? 'skipped' : 'passed'
  end

  # For `Minitest::Test`.
  module MinitestTest
    def run
      test = GitStdd.method_test(self.class, name)
      return Minitest::Result.from(tap { self.time = 0 }) if GitStdd.stopped

      GitStdd.started(object_id, test)
      result = super
      problem = failures.grep_v(Minitest::Skip).first
      problem = problem.error if problem.is_a?(Minitest::UnexpectedError)
      GitStdd.ended(object_id, test, GitStdd.status(problem, failures.any?), problem)
      result
    end
  end

  # For `Minitest::Test` itself.
  module MinitestClass
    def runnable_methods
      super.select { |name| GitStdd.runs?(GitStdd.method_test(self, name)) }
    end
  end

  # For what runs all the tests of Minitest or of test-unit.
  module Session
    def run(*)
      GitStdd.session { super }
    end
  end

  # For `Test::Unit::TestCase`.
  module TestUnitCase
    def run(result)
      test = GitStdd.method_test(self.class, method_name, local_name)
      return unless GitStdd.runs?(test)

      GitStdd.started(object_id, test)
      errors = (Thread.current[:git_stdd_errors] = [])
      failures = result.failure_count + result.error_count
      super
      skips, problems = errors.partition { |error| error.class.name.to_s.match?(/::(Omitted|Pended)Error\z/) }
      problems << RuntimeError.new(result.faults.last.message) if result.failure_count + result.error_count > failures
      GitStdd.ended(object_id, test, GitStdd.status(problems.first, skips.any?), problems.first)
    end

    private

    def handle_exception(error)
      Thread.current[:git_stdd_errors]&.push(error)
      super
    end
  end

  def self.example_test(example)
    facts = example.metadata
    file = File.expand_path(facts[:rerun_file_path])
    own = facts[:absolute_file_path] == file && facts[:shared_group_inclusion_backtrace].empty?
    groups = example.example_group.parent_groups.reverse.map(&:description)
    { file: file, line: own ? facts[:line_number] : 0, names: groups + [facts[:description].to_s] }
  end

  # For `RSpec::Core::Reporter`.
  module RSpecReporter
    def example_started(example)
      GitStdd.started(example.object_id, GitStdd.example_test(example))
      super
    end

    def example_finished(example)
      result = example.execution_result
      error = result.exception
      error = error.all_exceptions.first while error.respond_to?(:all_exceptions)
      status = { passed: 'passed', failed: 'failed' }.fetch(result.status, 'skipped')
      GitStdd.ended(example.object_id, GitStdd.example_test(example), status, error)
      RSpec.world.wants_to_quit = true if GitStdd.stopped
      super
    end
  end

  # For `RSpec::Core::ExampleGroup` itself.
  module RSpecGroup
    def filtered_examples
      super.select { |example| GitStdd.runs?(GitStdd.example_test(example)) }
    end
  end

  # For `RSpec::Core::Runner`.
  module RSpecRunner
    def run_specs(*)
      GitStdd.session { super }
    end
  end

  # For whatever loads the files of tests: the main program, and RSpec's settings.
  module Loader
    private

    def require(path)
      GitStdd.load_tests(path) { super }
    end

    def load(path, *)
      GitStdd.load_tests(path) { super }
    end
  end

  # For `SimpleCov` itself. A part of the tests cannot meet its threshold, and its report would be thrown away.
  module NoCoverage
    def start(*)
      nil
    end
  end

  # For each class, what goes before its instances' methods and what before its own.
  ADDITIONS = {
    'Minitest' => [nil, Session],
    'Minitest::Test' => [MinitestTest, MinitestClass],
    'Test::Unit::TestCase' => [TestUnitCase],
    'Test::Unit::AutoRunner' => [Session],
    'RSpec::Core::Reporter' => [RSpecReporter],
    'RSpec::Core::ExampleGroup' => [nil, RSpecGroup],
    'RSpec::Core::Runner' => [RSpecRunner],
    'RSpec::Core::Configuration' => [Loader],
    'SimpleCov' => [nil, NoCoverage]
  }.freeze
  NAME = Module.instance_method(:name)

  def self.add_to(owner)
    for_instances, own = ADDITIONS[NAME.bind_call(owner)]
    owner.prepend(for_instances) if for_instances
    owner.singleton_class.prepend(own) if own
  end

  # What the command itself requires is loaded before this file.
  ObjectSpace.each_object(Module) { |owner| add_to(owner) }
  TracePoint.trace(:class) { |event| add_to(event.self) }
  TracePoint.trace(:raise) { |event| raised(event.raised_exception) }
end

singleton_class.prepend(GitStdd::Loader)
