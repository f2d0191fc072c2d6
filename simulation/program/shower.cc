// Pythia 8 and Delphes in one process, with filters between them and a count of what they drop.
//
//     shower pythia.cmnd detector.tcl events.root counts.json
//
// The settings under "Bsmkit:" in the Pythia card steer it.

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <memory>
#include <stdexcept>

#include "Pythia8/Pythia.h"
#include "Pythia8Plugins/JetMatching.h"

#include "ExRootAnalysis/ExRootConfReader.h"
#include "ExRootAnalysis/ExRootTreeBranch.h"
#include "ExRootAnalysis/ExRootTreeWriter.h"
#include "TFile.h"
#include "TObjArray.h"
#include "TROOT.h"
#include "classes/DelphesClasses.h"
#include "classes/DelphesFactory.h"
#include "modules/Delphes.h"

namespace {

// A filter that passes none of this many first events would never end the job.
constexpr long kMostTriesInVain = 100000;
constexpr double kPicobarnsInMillibarn = 1e9;

struct Tally {
  long events = 0;
  double weights = 0, squares = 0;

  void add(double weight, int times = 1) {
    events += times;
    weights += times * weight;
    squares += times * weight * weight;
  }
  double mean() const { return weights / events; }
};

std::ostream& operator<<(std::ostream& out, const Tally& tally) {
  return out << "{\"events\": " << tally.events << ", \"weights\": " << tally.weights
             << ", \"squares\": " << tally.squares << "}";
}

// Sees each hard process before any veto, and applies the vetoes that come before the shower ends.
class Filters : public Pythia8::UserHooks {
 public:
  Tally tried;
  std::map<int, Tally> triedByProcess;
  bool anyPassed = false;
  double lastWeight = 0;

  explicit Filters(Pythia8::Settings& settings)
      : leptons(settings.mode("Bsmkit:filterLeptons")),
        sliced(settings.mode("Bsmkit:sliced")),
        hasLheInput(settings.mode("Beams:frameType") == 4),
        emissionAbove(settings.parm("Bsmkit:emissionAbove")),
        emissionBelow(settings.parm("Bsmkit:emissionBelow")) {}

  bool canVetoProcessLevel() override { return true; }

  bool doVetoProcessLevel(Pythia8::Event& process) override {
    if (!anyPassed && tried.events >= kMostTriesInVain)
      throw std::runtime_error("no event passes the filter. Loosen or remove it");
    if (hasLheInput && !infoPtr->isLHA())
      throw std::runtime_error(
          "Pythia's process \"" + infoPtr->name() +
          "\" is switched on and would be mixed with the LHE events. Remove its setting");
    if (sliced && infoPtr->nFinal() < 2)
      throw std::runtime_error(
          "a 2 -> 1 process has no pT to slice. Remove the slices, or take the process with a "
          "parton, such as WeakBosonAndParton");
    tried.add(lastWeight = infoPtr->weight());
    triedByProcess[infoPtr->code()].add(lastWeight);
    int found = 0;
    for (int i = 0; i < process.size(); ++i)
      found += process[i].isFinal() && process[i].isLepton() && process[i].isCharged();
    return found < leptons;
  }

  bool canVetoPT() override { return scaleVetoPT() > 0; }
  double scaleVetoPT() override { return std::max(emissionAbove, emissionBelow); }

  // Called as the evolution falls below the scale, with the kind of its latest step: 0 for none,
  // and above 3 in the showers that follow the main one, such as those of decays.
  bool doVetoPT(int latest, const Pythia8::Event&) override {
    return latest <= 3 && (latest > 0) != (emissionAbove > 0);
  }

 private:
  int leptons, sliced;
  bool hasLheInput;
  double emissionAbove, emissionBelow;
};

// Delphes would take any particle that its card does not list for a hadron.
bool isNewAndNeutral(const Pythia8::Particle& particle) {
  bool neutrino = particle.idAbs() <= 16 && particle.isLepton();
  return particle.isNeutral() && !particle.isHadron() && !neutrino && particle.id() != 22 &&
         particle.colType() == 0;
}

class Preselection {
 public:
  explicit Preselection(Pythia8::Settings& settings)
      : leptons(settings.mode("Bsmkit:leptons")),
        leptonPt(settings.parm("Bsmkit:leptonPt")),
        leptonEta(settings.parm("Bsmkit:leptonEta")),
        ht(settings.parm("Bsmkit:ht")) {}

  bool passes(const Pythia8::Event& event) const {
    int found = 0;
    double visible = 0;
    for (int i = 1; i < event.size(); ++i) {
      const Pythia8::Particle& particle = event[i];
      if (!particle.isFinal() || !particle.isVisible() || isNewAndNeutral(particle)) continue;
      visible += particle.pT();
      if (particle.idAbs() == 11 || particle.idAbs() == 13)
        found += particle.pT() > leptonPt && std::abs(particle.eta()) < leptonEta;
    }
    return found >= leptons && visible >= ht;
  }

 private:
  int leptons;
  double leptonPt, leptonEta, ht;
};

// The share of decays left open, for the particles that an LHE event leaves to Pythia.
// For its own processes Pythia has that in the cross-section.
double openFraction(Pythia8::Pythia& pythia) {
  Pythia8::LHAupPtr source = pythia.getLHAupPtr();
  Pythia8::ParticleData& data = pythia.particleData;
  double fraction = 1;
  for (int i = 1; source && i < source->sizePart(); ++i) {
    int id = source->id(i);
    if (source->status(i) == 1 && data.isResonance(id) && data.mayDecay(id) && data.canDecay(id))
      fraction *= data.resOpenFrac(id);
  }
  return fraction;
}

class Detector {
 public:
  Detector(const char* card, const char* output)
      : file(output, "CREATE"), writer(&file, "Delphes"), delphes("Delphes") {
    if (file.IsZombie()) throw std::runtime_error("cannot create the ROOT file");
    events = writer.NewBranch("Event", HepMCEvent::Class());
    weights = writer.NewBranch("Weight", Weight::Class());
    reader.ReadFile(card);
    delphes.SetConfReader(&reader);
    delphes.SetTreeWriter(&writer);
    all = delphes.ExportArray("allParticles");
    stable = delphes.ExportArray("stableParticles");
    partons = delphes.ExportArray("partons");
    delphes.InitTask();
  }

  void simulate(const Pythia8::Pythia& pythia, long number, double fraction) {
    for (int i = 1; i < pythia.event.size(); ++i) add(pythia.event[i]);
    describe(pythia.info, number, fraction);
    delphes.ProcessTask();
    writer.Fill();
    writer.Clear();
    delphes.Clear();
  }

  void close() {
    delphes.FinishTask();
    writer.Write();
    if (file.TestBit(TFile::kWriteError)) throw std::runtime_error("cannot write the ROOT file");
    file.Close();
  }

 private:
  TFile file;
  ExRootTreeWriter writer;
  ExRootConfReader reader;
  Delphes delphes;
  ExRootTreeBranch *events, *weights;
  TObjArray *all, *stable, *partons;

  void add(const Pythia8::Particle& from) {
    Candidate* to = delphes.GetFactory()->NewCandidate();
    to->PID = from.id();
    to->Status = from.statusHepMC();
    to->Charge = from.chargeType() / 3;
    to->Mass = from.m();
    // Pythia's entry 0 stands for the whole event, and is left out.
    to->M1 = from.mother1() - 1;
    to->M2 = from.mother2() - 1;
    to->D1 = from.daughter1() - 1;
    to->D2 = from.daughter2() - 1;
    to->Momentum.SetPxPyPzE(from.px(), from.py(), from.pz(), from.e());
    to->Position.SetXYZT(from.xProd(), from.yProd(), from.zProd(), from.tProd());
    to->DecayPosition.SetXYZT(from.xDec(), from.yDec(), from.zDec(), from.tDec());
    all->Add(to);
    if (from.isFinal()) {
      if (!isNewAndNeutral(from)) stable->Add(to);
    } else if (from.idAbs() <= 5 || from.idAbs() == 15 || from.isGluon()) {
      partons->Add(to);
    }
  }

  void describe(const Pythia8::Info& info, long number, double fraction) {
    auto* event = static_cast<HepMCEvent*>(events->NewEntry());
    event->Number = number;
    event->Weight = info.weight() * fraction;
    event->ProcessID = info.code();
    event->MPI = info.nMPI();
    event->Scale = info.QRen();
    event->ScalePDF = info.QFac();
    event->AlphaQED = info.alphaEM();
    event->AlphaQCD = info.alphaS();
    event->ID1 = info.id1();
    event->ID2 = info.id2();
    event->X1 = info.x1();
    event->X2 = info.x2();
    event->PDF1 = info.pdf1();
    event->PDF2 = info.pdf2();
    // The cross-section is known only at the end, and a timing would make equal runs differ.
    event->CrossSection = event->CrossSectionError = event->ReadTime = event->ProcTime = 0;
    for (double weight : info.weightValueVector())
      static_cast<Weight*>(weights->NewEntry())->Weight = weight * fraction;
  }
};

void configure(Pythia8::Pythia& pythia, const char* card) {
  Pythia8::Settings& settings = pythia.settings;
  for (const char* name : {"events", "firstNumber", "filterLeptons", "leptons", "sliced"})
    settings.addMode(std::string("Bsmkit:") + name, 0, true, false, 0, 0);
  for (const char* name : {"emissionAbove", "emissionBelow", "leptonPt", "leptonEta", "ht"})
    settings.addParm(std::string("Bsmkit:") + name, 0, true, false, 0, 0);
  settings.addMVec("Bsmkit:forced", {}, false, false, 0, 0);
  if (!pythia.readFile(card)) throw std::runtime_error("Pythia does not accept its settings");
}

void run(const char* pythiaCard, const char* detectorCard, const char* output, const char* counts) {
  Pythia8::Pythia pythia;
  configure(pythia, pythiaCard);
  auto filters = std::make_shared<Filters>(pythia.settings);
  pythia.addUserHooksPtr(filters);
  if (pythia.flag("JetMatching:merge"))
    pythia.addUserHooksPtr(std::make_shared<Pythia8::JetMatchingMadgraph>());
  if (!pythia.init()) throw std::runtime_error("Pythia cannot start with these settings");
  for (int id : pythia.settings.mvec("Bsmkit:forced"))
    if (!pythia.particleData.isResonance(id) || pythia.particleData.resOpenFrac(id) <= 0)
      throw std::runtime_error("particle " + std::to_string(id) +
                               " is no resonance, or has none of the decays that are forced");

  // Never destroyed: ROOT's objects own each other, and the process ends with the file closed.
  Detector& detector = *new Detector(detectorCard, output);
  const Preselection preselection(pythia.settings);
  const long wanted = pythia.mode("Bsmkit:events"), first = pythia.mode("Bsmkit:firstNumber");
  Tally passed, generated;
  std::map<int, Tally> passedByProcess;
  long written = 0, failed = 0;
  while (passed.events < wanted) {
    const long triedBefore = filters->tried.events;
    if (!pythia.next()) {
      if (pythia.info.atEndOfFile()) break;
      if (++failed > pythia.mode("Main:timesAllowErrors") + passed.events / 100)
        throw std::runtime_error("Pythia fails on too many events");
      // A numerical failure is no veto, and must not lower the cross-section.
      if (filters->tried.events > triedBefore) filters->tried.add(filters->lastWeight, -1);
      continue;
    }
    filters->anyPassed = true;
    const double fraction = openFraction(pythia);
    if (preselection.passes(pythia.event)) {
      detector.simulate(pythia, first + passed.events, fraction);
      ++written;
    }
    passed.add(pythia.info.weight());
    passedByProcess[pythia.info.code()].add(pythia.info.weight());
    generated.add(static_cast<float>(pythia.info.weight() * fraction));  // as it is stored
  }
  pythia.stat();
  detector.close();

  // Pythia scales a cross-section by the number of events that pass, whatever their weights.
  double millibarns = 0;
  for (const auto& [code, tally] : passedByProcess)
    millibarns += pythia.info.sigmaGen(code) * tally.mean() / filters->triedByProcess[code].mean();
  // With an LHE file the cross-section comes from the whole file, of which a job sees a part.
  const double toPicobarns = pythia.getLHAupPtr() ? 0 : kPicobarnsInMillibarn;

  std::ofstream out(counts);
  out.precision(17);
  out << "{\"pythia_pb\": " << millibarns * toPicobarns
      << ", \"pythia_error_pb\": " << pythia.info.sigmaErr() * toPicobarns
      << ", \"tried\": " << filters->tried << ", \"passed\": " << passed
      << ", \"generated\": " << generated << ", \"written\": " << written
      << ", \"failed\": " << failed << "}\n";
}

}  // namespace

int main(int count, char* arguments[]) {
  if (count != 5) {
    std::cerr << "usage: shower pythia.cmnd detector.tcl events.root counts.json\n";
    return 2;
  }
  gROOT->SetBatch();
  try {
    run(arguments[1], arguments[2], arguments[3], arguments[4]);
  } catch (const std::exception& error) {
    std::cout << "ERROR: " << error.what() << std::endl;
    std::_Exit(1);
  }
}
