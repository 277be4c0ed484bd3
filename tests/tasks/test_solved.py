"""A solved question makes a few-shot example, with a wrong working for a critic to find."""

from factor.tasks.solved import solved_question


def test_the_wrong_working_differs_only_in_its_last_result():
    solved = solved_question("How many?", "5 * 3 = 15 jars", "15")
    assert solved.wrong_steps == ("5 * 3 = 17 jars", "The answer is 17.")


def test_a_result_that_only_holds_the_answers_digits_gives_no_wrong_working():
    assert solved_question("How many boxes?", "5 * 3 = 15 jars", "5").wrong_steps == ()
