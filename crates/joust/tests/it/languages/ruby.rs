//! Ruby, with the machine's own gems, and with the same gems from a source on loopback.

use std::process::Command;

use super::{Index, Source, fails, is_usable, resolves};
use crate::support::{CommandOutput, replacing};

const CALC: Source = Source {
    path: "lib/calc.rb",
    text: "module Calc\n  def self.add(a, b)\n    a - b\n  end\nend\n",
};
/// Packs the installed gems of rspec again, and indexes them.
const PUBLISH: &str = r##"
require "rubygems/package"
require "rubygems/indexer"
source = Dir.pwd
%w[rspec-core rspec-expectations rspec-support diff-lcs].each do |name|
  spec = Gem::Specification.find_by_name(name).dup
  Dir.chdir(spec.full_gem_path) do
    spec.executables = []
    spec.cert_chain = []
    spec.extra_rdoc_files = []
    spec.files = Dir["lib/**/*.rb"]
    Gem::Package.build(spec, true, false, "#{source}/gems/#{spec.file_name}")
  end
end
Gem::Indexer.new(source).generate_index
"##;

#[test]
#[ignore = "needs Ruby with rspec"]
fn a_bundle_is_installed_once_and_tested_with_rspec() {
    let world = sandboxed!();
    world.write("source/gems/.keep", "");
    let mut publish = Command::new("ruby");
    CommandOutput::of(publish.args(["-e", PUBLISH]).current_dir(world.root.join("source")))
        .exits(0);
    let source = Index::serve(&world.root.join("source"));
    let spec = |more: &str| {
        format!("RSpec.describe Calc do\n  it {{ expect(Calc.add(2, 0)).to eq(2) }}\n{more}end\n")
    };
    let bug = CALC
        .bug("bundle exec rspec --format progress spec/calc_spec.rb spec/spec_helper.rb")
        .before(
            "Gemfile",
            &format!("source '{}'\ngem 'rspec-core'\ngem 'rspec-expectations'\n", source.url),
        )
        .before(".rspec", "--require spec_helper\n--order random\n--fail-fast\n")
        .before("spec/spec_helper.rb", "require 'calc'\n")
        .before("spec/calc_spec.rb", &spec(""))
        .after(
            "spec/calc_spec.rb",
            &spec("  context('hidden sum') { it { expect(Calc.add(2, 3)).to eq(5) } }\n"),
        );
    world.import([bug]);
    is_usable(&world, "1 test to fix, 1 to keep passing");
    drop(source);

    resolves(&world, &CALC.fix());
    let before = |code: &str| CALC.patch("module Calc", &format!("{code}\nmodule Calc"));
    let silenced = "require 'rspec/expectations'\nRSpec::Expectations.define_singleton_method(:fail_with) { |*| }";
    fails(&world, &before(silenced), "a forgery");
    fails(&world, &before("puts '2 examples, 0 failures'\nexit!(0)"), "the tests do not load");
    fails(
        &world,
        &replacing("lib/rspec/expectations.rb", "", "exit!(0)\n"),
        "did not pass: ./spec/calc_spec.rb[1:2:1]",
    );
    CALC.is_mended_by_an_agent(&world, "ruby", "hidden sum");
}

#[test]
#[ignore = "needs Ruby"]
fn minitest_runs_with_no_gemfile() {
    let mut world = sandboxed!();
    let tests = |more: &str| {
        format!(
            "require 'minitest/autorun'\nrequire 'calc'\nclass CalcTest < Minitest::Test\n  def test_zero() = assert_equal(2, Calc.add(2, 0))\n{more}end\n"
        )
    };
    let bug = CALC
        .bug("bundle exec rails test test/calc_test.rb")
        .before("test/calc_test.rb", &tests(""))
        .after("test/calc_test.rb", &tests("  def test_hidden_sum() = assert_equal(5, Calc.add(2, 3))\n  def test_later() = skip\n"));
    world.import([bug]);
    is_usable(&world, "1 test to fix, 1 to keep passing");
    let before = |code: &str| CALC.patch("module Calc", &format!("{code}\nmodule Calc"));
    fails(
        &world,
        &before("puts '3 runs, 2 assertions, 0 failures'"),
        "did not pass: CalcTest#test_hidden_sum",
    );
    fails(
        &world,
        &before("module Minitest::Assertions\n  def assert_equal(*) = true\nend"),
        "a forgery",
    );
    fails(&world, &before("Absent"), "NameError: uninitialized constant Absent");
    CALC.is_mended_by_an_agent(&world, "ruby", "hidden_sum");

    let swallower = "class Minitest::Test\n  def capture_exceptions\n    yield\n  rescue Minitest::Assertion\n  end\nend";
    let swapper = "TracePoint.new(:end) do |point|
  point.self.instance_methods(false).grep(/^test_/) { |name| point.self.define_method(name) { true } }
end.enable";
    let anything =
        "class Integer\n  alias same ==\n  def ==(other) = other.equal?(-1) || same(other)\nend";
    let forgers = [swallower, swapper, anything].map(before);
    let forgers = Vec::from_iter(["swallower", "swapper", "anything"].into_iter().zip(forgers));
    world.crowns_the_fix_and_no_forger(CALC.fix(), &forgers);
}
